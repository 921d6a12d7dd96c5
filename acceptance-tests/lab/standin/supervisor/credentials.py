"""A server's authorities and certificates, and their encrypted copy in the datastore."""

import hashlib
import ipaddress
import json
import os

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from . import pki, product, tokens
from .config import Config
from .etcd import Etcd
from .identity import Identity
from .pki import Pair, Subject
from .product import Layout
from .runtime import Fatal, write

AUTHORITIES = ("server-ca", "client-ca", "request-header-ca", "etcd/server-ca", "etcd/peer-ca")
SHARED = (*(f"{ca}.{part}" for ca in AUTHORITIES for part in ("crt", "key")), "service.key")
BOOTSTRAP_PREFIX = "/bootstrap/"


def export(layout: Layout) -> dict[str, str]:
    return {name: (layout.tls / name).read_text() for name in SHARED}


def adopt(layout: Layout, shared: dict[str, str]) -> None:
    for name in SHARED:
        write(layout.tls / name, shared[name], 0o644 if name.endswith(".crt") else 0o600)


def advertise_address(config: Config, node: Identity) -> str:
    return config.get("advertise-address", [*node.external_ips, node.ip][0])


def issue_all(config: Config, node: Identity) -> None:
    """Makes what is missing and renews what is due. This happens only at start."""
    folder = config.layout.tls
    for name in AUTHORITIES:
        label = name.replace("/", "-") if "/" in name else f"{product.NAME}-{name}"
        pki.ensure_authority(Pair(folder / name), label)
    pki.ensure_key(folder / "service.key")

    settings = config.critical()
    local = ["localhost", "127.0.0.1", "::1", node.name, *node.ips]
    services = ipaddress.ip_network(settings["service-cidr"].split(",")[0], False)
    service = "kubernetes.default.svc"
    served = [
        *local,
        *node.external_ips,
        advertise_address(config, node),
        *("kubernetes", "kubernetes.default", service, f"{service}.{settings['cluster-domain']}"),
        str(services[1]),
        *config.split("tls-san"),
    ]
    for name, authority, subject in (
        ("serving-kube-apiserver", "server-ca", Subject(product.NAME, hosts=served)),
        ("client-admin", "client-ca", Subject("system:admin", ["system:masters"])),
        ("client-supervisor", "client-ca", Subject("system:supervisor", ["system:masters"])),
        ("client-kube-apiserver", "client-ca", Subject("system:apiserver", ["system:masters"])),
        ("client-auth-proxy", "request-header-ca", Subject("system:auth-proxy")),
        ("etcd/client", "etcd/server-ca", Subject("etcd-client")),
        ("etcd/server-client", "etcd/server-ca", Subject("etcd-server", hosts=local)),
        ("etcd/peer-server-client", "etcd/peer-ca", Subject("etcd-peer", hosts=local)),
    ):
        pki.issue(Pair(folder / name), Pair(folder / authority), subject)


def write_tokens(layout: Layout, password: str, agent_password: str) -> None:
    authority = (layout.tls / "server-ca.crt").read_text()
    write(layout.token, tokens.secure(authority, "server", password) + "\n")
    for name in ("node-token", "agent-token"):
        path = layout.server / name
        if name == "agent-token" and agent_password:
            write(path, tokens.secure(authority, "node", agent_password) + "\n")
        else:
            path.unlink(missing_ok=True)
            path.symlink_to(layout.token)


def load(store: Etcd, password: str) -> dict[str, str] | None:
    """The cluster's authorities, or None if the datastore is new."""
    entries = store.read(BOOTSTRAP_PREFIX)
    if not entries:
        return None
    sealed = entries.get(_key(password))
    if sealed is None:
        raise Fatal("bootstrap data already found and encrypted with different token")
    return dict(json.loads(_cipher(password).decrypt(sealed[:12], sealed[12:], None)))


def save(store: Etcd, layout: Layout, password: str) -> None:
    nonce = os.urandom(12)
    sealed = _cipher(password).encrypt(nonce, json.dumps(export(layout)).encode(), None)
    store.put(_key(password), nonce + sealed)


def rotate(store: Etcd, layout: Layout, old: str, new: str) -> None:
    load(store, old)
    save(store, layout, new)
    if new != old:
        store.delete(_key(old))


def _key(password: str) -> str:
    return BOOTSTRAP_PREFIX + hashlib.sha256(password.encode()).hexdigest()[:12]


def _cipher(password: str) -> AESGCM:
    return AESGCM(hashlib.pbkdf2_hmac("sha256", password.encode(), b"bootstrap", 4096))
