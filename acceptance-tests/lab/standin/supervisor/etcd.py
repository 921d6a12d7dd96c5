"""A client for etcd's JSON gateway."""

import base64
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from . import product
from .identity import host_port
from .pki import Pair
from .product import Layout
from .web import Client, Json


@dataclass(frozen=True)
class Member:
    id: str
    # Empty until the member has started.
    name: str
    peer_url: str
    learner: bool

    @property
    def address(self) -> str:
        return urlsplit(self.peer_url).hostname or ""


@dataclass
class Etcd:
    urls: list[str]
    # Paths by the suffix of the API server's option: cafile, certfile, keyfile.
    files: dict[str, Path] = field(default_factory=dict)
    timeout: float = 10

    def __post_init__(self) -> None:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if "cafile" in self.files:
            context.load_verify_locations(self.files["cafile"])
        if "certfile" in self.files:
            context.load_cert_chain(self.files["certfile"], self.files.get("keyfile"))
        self._client = Client(self.urls[0], context, timeout=self.timeout)

    def call(self, method: str, **body: object) -> Json:
        return self._client.post(f"/v3/{method}", body)

    def members(self) -> list[Member]:
        return members_in(self.call("cluster/member/list"))

    def status(self) -> Json:
        return self.call("maintenance/status")

    def leads(self) -> bool:
        status = self.status()
        return bool(status.get("leader") == status["header"]["member_id"])

    def read(self, prefix: str) -> dict[str, bytes]:
        end = prefix[:-1] + chr(ord(prefix[-1]) + 1)
        found = self.call("kv/range", key=_encode(prefix.encode()), range_end=_encode(end.encode()))
        return {
            base64.b64decode(entry["key"]).decode(): base64.b64decode(entry["value"])
            for entry in found.get("kvs", [])
        }

    def put(self, key: str, value: bytes) -> None:
        self.call("kv/put", key=_encode(key.encode()), value=_encode(value))

    def delete(self, key: str) -> None:
        self.call("kv/deleterange", key=_encode(key.encode()))


def embedded(layout: Layout, address: str = "127.0.0.1", timeout: float = 10) -> Etcd:
    client = Pair(layout.tls / "etcd/client")
    authority = layout.tls / "etcd/server-ca.crt"
    files = {"cafile": authority, "certfile": client.crt, "keyfile": client.key}
    return Etcd([client_url(address)], files, timeout)


def client_url(address: str) -> str:
    return f"https://{host_port(address, product.ETCD_CLIENT_PORT)}"


def peer_url(address: str) -> str:
    return f"https://{host_port(address, product.ETCD_PEER_PORT)}"


def members_in(answer: Json) -> list[Member]:
    return [
        Member(m["ID"], m.get("name", ""), m["peerURLs"][0], m.get("isLearner", False))
        for m in answer["members"]
    ]


def _encode(value: bytes) -> str:
    return base64.b64encode(value).decode()
