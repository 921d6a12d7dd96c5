"""Certificate authorities, the certificates they sign, and kubeconfig files."""

import base64
import ipaddress
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from .runtime import write

PEM = serialization.Encoding.PEM
RENEW_WITHIN = timedelta(days=120)


@dataclass(frozen=True)
class Pair:
    """A certificate and its key, in files that differ only in their extension."""

    stem: Path

    @property
    def crt(self) -> Path:
        return Path(f"{self.stem}.crt")

    @property
    def key(self) -> Path:
        return Path(f"{self.stem}.key")


@dataclass(frozen=True)
class Subject:
    name: str
    groups: Sequence[str] = ()
    hosts: Sequence[str] = ()

    def distinguished(self) -> x509.Name:
        groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in self.groups]
        return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, self.name[:64])])

    def alternatives(self) -> list[x509.GeneralName]:
        return [_general_name(host) for host in dict.fromkeys(self.hosts)]


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def ensure_key(path: Path) -> ec.EllipticCurvePrivateKey:
    if not path.exists():
        form = serialization.PrivateFormat.TraditionalOpenSSL
        fresh = ec.generate_private_key(ec.SECP256R1())
        write(path, fresh.private_bytes(PEM, form, serialization.NoEncryption()))
    key = serialization.load_pem_private_key(path.read_bytes(), None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return key


def public_key(path: Path) -> str:
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    return ensure_key(path).public_key().public_bytes(PEM, form).decode()


def _draft(subject: Subject, key: ec.EllipticCurvePublicKey, days: int) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(subject.distinguished())
        .public_key(key)
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=days))
    )


def ensure_authority(authority: Pair, name: str) -> None:
    if authority.crt.exists():
        return
    key = ensure_key(authority.key)
    subject = Subject(f"{name}@{int(time.time())}")
    draft = (
        _draft(subject, key.public_key(), 3650)
        .issuer_name(subject.distinguished())
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    )
    write(authority.crt, draft.sign(key, hashes.SHA256()).public_bytes(PEM), 0o644)


def sign(authority: Pair, subject: Subject, public_pem: str) -> str:
    """Returns the certificate followed by its authority's, as the real files hold them."""
    key = serialization.load_pem_public_key(public_pem.encode())
    assert isinstance(key, ec.EllipticCurvePublicKey)
    days = int(os.environ.get("CATTLE_NEW_SIGNED_CERT_EXPIRATION_DAYS") or 365)
    issuer = authority.crt.read_bytes()
    draft = _draft(subject, key, days).issuer_name(x509.load_pem_x509_certificate(issuer).subject)
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH]
    if subject.hosts:
        uses.append(ExtendedKeyUsageOID.SERVER_AUTH)
        draft = draft.add_extension(x509.SubjectAlternativeName(subject.alternatives()), False)
    draft = draft.add_extension(x509.ExtendedKeyUsage(uses), False)
    signed = draft.sign(ensure_key(authority.key), hashes.SHA256())
    return (signed.public_bytes(PEM) + issuer).decode()


def keep_or_replace(pair: Pair, offered: str) -> None:
    """Takes the offered certificate, unless the present one says the same and is not yet due."""
    if not is_valid(pair, RENEW_WITHIN) or _claims(pair.crt.read_text()) != _claims(offered):
        write(pair.crt, offered, 0o644)


def is_valid(pair: Pair, margin: timedelta = timedelta()) -> bool:
    if not pair.crt.exists():
        return False
    expiry = x509.load_pem_x509_certificate(pair.crt.read_bytes()).not_valid_after
    return expiry.replace(tzinfo=UTC) - datetime.now(UTC) > margin


def _claims(chain: str) -> tuple[object, ...]:
    leaf = x509.load_pem_x509_certificate(chain.encode())
    key = leaf.public_key().public_bytes(PEM, serialization.PublicFormat.SubjectPublicKeyInfo)
    return leaf.subject, list(leaf.extensions), key, chain.partition("END CERTIFICATE")[2]


def issue(pair: Pair, authority: Pair, subject: Subject) -> None:
    keep_or_replace(pair, sign(authority, subject, public_key(pair.key)))


def kubeconfig(url: str, authority: Path, client: Pair, *, embed: bool = False) -> str:
    def entry(key: str, path: Path) -> dict[str, str]:
        if embed:
            return {f"{key}-data": base64.b64encode(path.read_bytes()).decode()}
        return {key: str(path)}

    cluster = entry("certificate-authority", authority) | {"server": url}
    user = entry("client-certificate", client.crt) | entry("client-key", client.key)
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "default", "cluster": cluster}],
        "users": [{"name": "default", "user": user}],
        "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
        "current-context": "default",
    }
    return yaml.safe_dump(document)
