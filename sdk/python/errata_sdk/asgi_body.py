"""Keeps a copy of an ASGI request body as the application reads it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]

_DRAIN_SECONDS = 10


class BodyTap:
    def __init__(self, receive: Receive, max_bytes: int) -> None:
        self._receive = receive
        self._room = max_bytes
        self._chunks: list[bytes] | None = []
        self._ended = False
        self._read_ahead: deque[Message] = deque()
        # A streaming response listens for a disconnect while `whole` reads.
        self._reading = asyncio.Lock()

    async def receive(self) -> Message:
        if not self._ended:
            await self._reading.acquire()
            try:
                if not self._ended and not self._read_ahead:
                    return self._keep(await self._receive())
            finally:
                self._reading.release()
        return self._read_ahead.popleft() if self._read_ahead else await self._receive()

    async def whole(self, wait_seconds: float = _DRAIN_SECONDS) -> bytes | None:
        """The exact body, or None. What the application has not read yet stays there for it."""
        if not self._ended:
            # Outer middleware may raise from `receive`, for example over a size limit.
            with suppress(Exception):
                async with asyncio.timeout(wait_seconds), self._reading:
                    while not self._ended:
                        self._read_ahead.append(self._keep(await self._receive()))
        return b"".join(self._chunks) if self._ended and self._chunks is not None else None

    def _keep(self, message: Message) -> Message:
        chunk = message.get("body", b"")
        self._room -= len(chunk)
        if message["type"] != "http.request" or self._room < 0 or self._chunks is None:
            self._chunks, self._ended = None, True
        else:
            self._chunks.append(chunk)
            self._ended = not message.get("more_body", False)
        return message
