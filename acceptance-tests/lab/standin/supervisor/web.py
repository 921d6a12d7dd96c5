"""A small HTTP client for Kubernetes, etcd's JSON gateway and other servers' supervisors."""

import base64
import http.client
import json
import ssl
import threading
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .pki import Pair
from .runtime import Refused

# Kubernetes and etcd objects are handled as they arrive, without a schema.
Json = Any


def tls(authority: Path | str | None, client: Pair | None = None) -> ssl.SSLContext:
    """Trusts a file, PEM text, or (for first contact) anyone."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if authority is None:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif isinstance(authority, Path):
        context.load_verify_locations(authority)
    else:
        context.load_verify_locations(cadata=authority)
    if client:
        context.load_cert_chain(client.crt, client.key)
    return context


class Client:
    """Keeps one connection per thread, since handshakes would be most of an idle node's work."""

    def __init__(
        self, url: str, context: ssl.SSLContext, login: str = "", timeout: float = 15
    ) -> None:
        self.url = url
        self._context = context
        self._timeout = timeout
        self._local = threading.local()
        basic = base64.b64encode(login.encode()).decode()
        self._headers = {"Authorization": f"Basic {basic}"} if login else {}

    def text(self, method: str, path: str, body: Json = None, kind: str = "json") -> str:
        kept = getattr(self._local, "connection", None)
        self._local.connection = None
        connection = kept or self._connect()
        payload = None if body is None else json.dumps(body, default=str).encode()
        headers = self._headers | {"Content-Type": f"application/{kind}"}
        try:
            connection.request(method, path, payload, headers)
            response = connection.getresponse()
            answer = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            if kept and not isinstance(error, TimeoutError):
                return self.text(method, path, body, kind)
            raise
        self._local.connection = connection
        if response.status >= 300:
            raise Refused(response.status, _reason(answer))
        return answer

    def _connect(self) -> http.client.HTTPConnection:
        url = urlsplit(self.url)
        if url.scheme == "http":
            return http.client.HTTPConnection(url.netloc, timeout=self._timeout)
        return http.client.HTTPSConnection(url.netloc, timeout=self._timeout, context=self._context)

    def get(self, path: str) -> Json:
        return json.loads(self.text("GET", path))

    def post(self, path: str, body: Json) -> Json:
        return json.loads(self.text("POST", path, body))

    def find(self, path: str) -> Json:
        """The object, or None if there is none."""
        try:
            return self.get(path)
        except Refused as error:
            if error.status == 404:
                return None
            raise

    def delete(self, path: str) -> None:
        try:
            self.text("DELETE", path)
        except Refused as error:
            if error.status != 404:
                raise

    def patch(self, path: str, body: Json, kind: str = "merge-patch+json") -> None:
        self.text("PATCH", path, body, kind)

    def apply(self, path: str, body: Json) -> None:
        self.patch(f"{path}?fieldManager=deploy&force=true", body, "apply-patch+yaml")


def _reason(answer: str) -> str:
    try:
        return str(json.loads(answer)["message"])
    except (ValueError, KeyError, TypeError):
        return answer.strip().rpartition("\n")[2]
