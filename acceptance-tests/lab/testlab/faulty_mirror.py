"""A private mirror for one test, which misbehaves on request."""

from collections.abc import Iterator, Mapping
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Literal
from urllib.parse import unquote, urlsplit

Fault = Literal["busy", "corrupt", "cut", "page"]


class FaultyMirror(ThreadingHTTPServer):
    """Serves `root`. It also acts as an HTTP proxy, by answering for any host from that folder.

    `faults` gives, by file name, what goes wrong with each request in turn.
    """

    def __init__(self, address: str, root: Path, faults: Mapping[str, Iterator[Fault]]) -> None:
        super().__init__((address, 0), _Handler)
        self.root = root
        self.faults = faults
        self.requests: list[tuple[str, str]] = []
        """The client's address and the file's name."""
        self.logins: set[str | None] = set()
        self.url = f"http://{address}:{self.server_port}"
        self.artifacts = {
            "installer_url": f"{self.url}/install.sh",
            "base_url": f"{self.url}/k3s/releases/download",
        }
        Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def files(self) -> list[str]:
        return sorted(name for _, name in self.requests)

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: FaultyMirror

    def do_GET(self) -> None:
        file = self.server.root / unquote(urlsplit(self.path).path).lstrip("/")
        self.server.requests.append((self.client_address[0], file.name))
        self.server.logins.add(self.headers["Proxy-Authorization"] or self.headers["Authorization"])
        fault = next(self.server.faults.get(file.name, iter(())), None)
        if fault == "busy" or ".." in file.parts or not file.is_file():
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE if fault else HTTPStatus.NOT_FOUND)
            return
        body = b"<html>Please sign in</html>\n" if fault == "page" else file.read_bytes()
        if fault == "corrupt":
            # At the end, so that the program would still run and report the right version.
            body += b"\0"
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, format: str, *args: object) -> None:
        """`requests` is the log."""
