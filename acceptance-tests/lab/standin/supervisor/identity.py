"""Works out this node's name and addresses."""

import ipaddress
import json
import secrets
import socket
from dataclasses import dataclass

from . import product
from .config import Config
from .runtime import Fatal, remembered, run


@dataclass(frozen=True)
class Identity:
    name: str
    ips: list[str]
    external_ips: list[str]

    @property
    def ip(self) -> str:
        return self.ips[0]


def node_name(config: Config) -> str:
    name = config.get("node-name", socket.gethostname()).lower()
    if config.on("with-node-id"):
        name += "-" + remembered(product.NODE_DIR / "id", lambda: secrets.token_hex(4))
    return name


def identify(config: Config) -> Identity:
    for key in ("node-ip", "node-external-ip"):
        for address in config.split(key):
            try:
                ipaddress.ip_address(address)
            except ValueError:
                raise Fatal(f"invalid {key}: invalid ip format '{address}'") from None
    interface = config.get("flannel-iface")
    detected = _address_of(interface) if interface else ""
    ips = config.split("node-ip") or [detected or _default_address()]
    return Identity(node_name(config), ips, config.split("node-external-ip"))


def _addresses() -> dict[str, str]:
    links = json.loads(run("ip", "-json", "-4", "address", "show", "scope", "global"))
    return {
        link["ifname"]: address["local"]
        for link in links
        for address in reversed(link.get("addr_info", []))
        if address
    }


def _address_of(interface: str) -> str:
    if address := _addresses().get(interface):
        return address
    raise Fatal(f"unable to find interface {interface}: no such network interface")


def _default_address() -> str:
    if routes := json.loads(run("ip", "-json", "-4", "route", "show", "default")):
        return _address_of(routes[0]["dev"])
    # The real thing stops here, but an internal Docker network may give no default route.
    for interface, address in _addresses().items():
        if not interface.startswith(("cni", "flannel")):
            return address
    raise Fatal("no default routes found")


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
