"""The agent's load balancer, which learns every server and moves on when one fails."""

import asyncio
import json
from urllib.parse import urlsplit

from . import product
from .front import Reader, Writer, listen, pump
from .product import Layout
from .runtime import TRANSIENT, background, log, repeat, write
from .web import Client

CONNECT_TIMEOUT = 3


class Balancer:
    def __init__(self, layout: Layout, url: str) -> None:
        self._file = layout.agent / f"etc/{product.NAME}-agent-load-balancer.json"
        self._url = url
        self._default = urlsplit(url).netloc
        self._learned: list[str] = []
        if (
            self._file.exists()
            and (saved := json.loads(self._file.read_text()))["ServerURL"] == url
        ):
            self._learned = saved["ServerAddresses"]
        self._current = self._default
        self._open: dict[asyncio.Task[None], str] = {}
        self._loop = asyncio.new_event_loop()

    def start(self) -> None:
        listener = listen("127.0.0.1", product.LOCAL_API_PORT)

        async def serve() -> None:
            await (await asyncio.start_server(self._accept, sock=listener)).serve_forever()

        background(lambda: self._loop.run_until_complete(serve()))

    def follow(self, supervisor: Client) -> None:
        """Asking for the servers doubles as the health check of the one in use."""

        def refresh() -> None:
            asked = self._current
            try:
                servers = supervisor.get(f"{product.ROUTES}/apiservers")
            except TRANSIENT:
                self._loop.call_soon_threadsafe(self._abandon, asked)
                raise
            if servers and servers != self._learned:
                log(f"Updated load balancer server addresses -> {servers}")
                self._learned = servers
                write(self._file, json.dumps({"ServerURL": self._url, "ServerAddresses": servers}))

        repeat("Checking the server", refresh, 2)

    def _candidates(self) -> list[str]:
        """Every server, beginning with the one in use."""
        known = list(dict.fromkeys([*self._learned, self._default]))
        first = known.index(self._current) if self._current in known else 0
        return known[first:] + known[:first]

    def _abandon(self, server: str) -> None:
        candidates = self._candidates()
        if len(candidates) == 1:
            return
        if candidates[0] == server:
            self._current = candidates[1]
        for task, target in self._open.items():
            if target == server:
                task.cancel()

    def _accept(self, reader: Reader, writer: Writer) -> None:
        task = asyncio.create_task(self._relay(reader, writer))
        self._open[task] = ""
        task.add_done_callback(self._open.pop)
        task.add_done_callback(lambda _: writer.close())

    async def _relay(self, reader: Reader, writer: Writer) -> None:
        for server in self._candidates():
            target = urlsplit(f"//{server}")
            try:
                connecting = asyncio.open_connection(target.hostname, target.port or 443)
                answers, upstream = await asyncio.wait_for(connecting, CONNECT_TIMEOUT)
            except OSError:
                continue
            self._current = server
            if task := asyncio.current_task():
                self._open[task] = server
            await asyncio.gather(pump(reader, upstream), pump(answers, writer))
            return
