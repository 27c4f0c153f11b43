"""One process of a server, under uvicorn."""

import asyncio
import socket
from contextlib import suppress

import uvicorn

from earmark.api.app import create_app
from earmark.api.connection import Connection
from earmark.api.load import Load
from earmark.api.observability import LOGGING
from earmark.services.earmark import Earmark

_LARGEST_MESSAGE_BYTES = 1 << 20
_PATIENCE_MS = 20
_AFTER_A_FAULT_S = 0.1


class Worker(uvicorn.Server):
    """Workers that share a listener take its connections in turn.

    Left to the system, whichever woke first would take a whole burst of them, and keep them.
    """

    def __init__(
        self, earmark: Earmark, load: Load, greeting: str, listener: socket.socket | None = None
    ) -> None:
        settings = earmark.settings
        config = uvicorn.Config(
            create_app(earmark, load),
            host=settings.host,
            port=settings.port,
            http=Connection,
            timeout_keep_alive=settings.idle_timeout_s,  # type: ignore[arg-type]
            log_config=LOGGING,
            access_log=False,  # It would print paths, which hold speakers' names.
            proxy_headers=False,  # Nothing depends on the client's address.
            ws_max_size=_LARGEST_MESSAGE_BYTES,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=60,
            workers=load.n_workers,
        )
        super().__init__(config)
        self._load, self._greeting, self._listener = load, greeting, listener

    def work(self) -> None:
        with suppress(KeyboardInterrupt):
            self.run([] if self._listener else None)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started and self._listener:
            self._load.go_to_the_back()
            self._accepting = asyncio.create_task(self._accept(self._listener))
        if self.started and self._greeting:
            print(self._greeting, flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        if self._listener:
            self._accepting.cancel()
            await asyncio.wait([self._accepting])
            self._listener.close()
        await super().shutdown(sockets)

    async def _accept(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        while True:
            await _readable(listener)
            if not await self._gets_the_turn():
                continue
            try:
                client = listener.accept()[0]
                self._load.go_to_the_back()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                await asyncio.get_running_loop().connect_accepted_socket(self._protocol, client)
            except (BlockingIOError, ConnectionError):
                continue
            except OSError:  # Such as too many open files.
                await asyncio.sleep(_AFTER_A_FAULT_S)

    async def _gets_the_turn(self) -> bool:
        """It is that of whoever has waited longest, unless they are slow to take it."""
        turns = self._load.turns
        if turns[self._load.worker] == min(filter(None, turns)):
            return True
        for _ in range(_PATIENCE_MS):
            await asyncio.sleep(0.001)
            if self._load.turns != turns:
                return False
        return True

    def _protocol(self) -> Connection:
        return Connection(self.config, self.server_state, self.lifespan.state)


async def _readable(listener: socket.socket) -> None:
    loop, waiting = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fileno(), waiting.set)
    try:
        await waiting.wait()
    finally:
        loop.remove_reader(listener.fileno())
