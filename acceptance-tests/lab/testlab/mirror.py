"""Starts and stops the HTTP server from which hosts download releases and packages."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

SERVER = Path(__file__).with_name("mirror_server.py")


@dataclass(frozen=True)
class Request:
    client: str
    method: str
    path: str
    """As it was sent, so a tag's `+` may be `%2B`."""
    status: int


class Mirror:
    """Serves whatever is under `root`, so a test can add or damage files there."""

    def __init__(self, state: Path, address: str) -> None:
        self.root = state / "mirror"
        self._log = state / "requests.log"
        self.root.mkdir()
        # Listening here leaves no moment at which the URL is known but does not answer.
        with (
            socket.create_server((address, 0), backlog=128) as listener,
            self._log.open("ab") as log,
            (state / "mirror.err").open("ab") as errors,
        ):
            self.url = f"http://{address}:{listener.getsockname()[1]}"
            self._process = subprocess.Popen(
                [sys.executable, "-I", SERVER, self.root],
                stdin=listener.fileno(),
                stdout=log,
                stderr=errors,
                start_new_session=True,
            )
        (state / "mirror.pid").write_text(str(self._process.pid))

    def requests(self) -> list[Request]:
        rows = (line.split() for line in self._log.read_text().splitlines())
        return [Request(client, method, path, int(code)) for client, method, path, code in rows]


def stop_mirror(state: Path) -> None:
    with suppress(FileNotFoundError, ProcessLookupError):
        pid = int((state / "mirror.pid").read_text())
        # The id may have passed to another process since it was recorded.
        if bytes(state / "mirror") in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0"):
            os.kill(pid, signal.SIGTERM)
