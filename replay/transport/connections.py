"""Connections to one base URL. No logged value has a say in where they lead."""

import asyncio
import socket
import ssl
import time
from collections import deque
from typing import Any

from aiohappyeyeballs import start_connection
from yarl import URL

from replay.transport.exchange import Connection

# Below the shortest idle limit of common servers, which is Gunicorn's two seconds.
KEEP_ALIVE_SECONDS = 1.0
ADDRESSES_LAST_SECONDS = 10
NEXT_ADDRESS_SECONDS = 0.25


class Connections:
    """Use it in one event loop."""

    def __init__(self, base_url: str, tls: ssl.SSLContext | None) -> None:
        url = URL(base_url, encoded=True)
        self._host, self._port = url.raw_host or "", url.port or 0
        self._options: dict[str, Any] = {"ssl": tls, "server_hostname": self._host.rstrip(".")} if tls else {}
        self._idle: deque[tuple[float, Connection]] = deque()
        self._lookup: asyncio.Task[Any] | None = None
        self._look_up_at = 0.0

    def reuse(self) -> Connection | None:
        idle, stale_before = self._idle, time.monotonic() - KEEP_ALIVE_SECONDS
        while idle and idle[0][0] < stale_before:
            idle.popleft()[1].close()
        while idle:
            if (connection := idle.pop()[1]).is_open:
                return connection
        return None

    def keep(self, connection: Connection) -> None:
        self._idle.append((time.monotonic(), connection))

    async def connect(self, seconds: float) -> Connection:
        """Raises OSError."""
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(seconds):
            addresses = await self._addresses()
            if len(addresses) == 1:
                _, connection = await loop.create_connection(
                    Connection, *addresses[0][4][:2], **self._options
                )
            else:
                first = await start_connection(addresses, happy_eyeballs_delay=NEXT_ADDRESS_SECONDS)
                _, connection = await loop.create_connection(Connection, sock=first, **self._options)
        return connection

    async def _addresses(self) -> Any:
        """Concurrent sends share one lookup, and a failed one is not remembered."""
        lookup = self._lookup
        if lookup is None or (lookup.done() and (lookup.exception() or time.monotonic() > self._look_up_at)):
            asking = asyncio.get_running_loop().getaddrinfo(self._host, self._port, type=socket.SOCK_STREAM)
            lookup = self._lookup = asyncio.create_task(asking)
            self._look_up_at = time.monotonic() + ADDRESSES_LAST_SECONDS
        return lookup.result() if lookup.done() else await asyncio.shield(lookup)

    def close(self) -> None:
        if self._lookup is not None:
            self._lookup.cancel()
        while self._idle:
            self._idle.pop()[1].close()
