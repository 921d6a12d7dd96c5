"""The short and secure forms of a token, and first contact with a server."""

import hashlib
import re
from dataclasses import dataclass

from .runtime import Fatal, Refused
from .web import Client, tls

BOOTSTRAP_TOKEN = re.compile(r"[a-z0-9]{6}\.[a-z0-9]{16}")
SECURE = re.compile(r"K10([0-9a-f]{64})?::([^:]*):(.+)", re.DOTALL)


@dataclass(frozen=True)
class Token:
    password: str
    user: str = ""
    ca_hash: str = ""

    def login(self, default_user: str) -> str:
        return f"{self.user or default_user}:{self.password}"

    def check(self, authority: str) -> None:
        if self.ca_hash and self.ca_hash != (actual := _digest(authority)):
            reason = "token CA hash does not match the Cluster CA certificate hash"
            raise Refused(401, f"{reason}: {self.ca_hash} != {actual}")


def parse(text: str) -> Token:
    match = SECURE.fullmatch(text)
    return Token(match[3], match[2], match[1] or "") if match else Token(text)


def server_password(text: str) -> str:
    if not SECURE.fullmatch(text) and (text.startswith("K10") or BOOTSTRAP_TOKEN.fullmatch(text)):
        raise Fatal("failed to normalize server token; must be a secure token or a password")
    return parse(text).password


def secure(authority: str, user: str, password: str) -> str:
    return f"K10{_digest(authority)}::{user}:{password}"


def fetch_authority(url: str, token: Token) -> str:
    try:
        authority = Client(url, tls(None)).text("GET", "/cacerts")
    except OSError as error:
        raise Refused(503, f"failed to get CA certs: {url}/cacerts: {error}") from None
    token.check(authority)
    return authority


def _digest(authority: str) -> str:
    return hashlib.sha256(authority.encode()).hexdigest()
