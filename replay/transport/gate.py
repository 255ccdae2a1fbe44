"""The last moment at which a request can still be held back, and the record of whether it was."""

import time
from contextvars import ContextVar
from dataclasses import dataclass

from aiohttp import ClientRequest, ClientResponse
from aiohttp.abc import AbstractStreamWriter
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection


class TooLateError(Exception):
    """The time by which sending had to start has passed."""


@dataclass(slots=True)
class Gate:
    start_by: float
    passed: bool = False
    connection: ResponseHandler | None = None

    def is_shut(self) -> bool:
        return time.monotonic() > self.start_by


current_gate: ContextVar[Gate] = ContextVar("current_gate")


class GatedRequest(ClientRequest):
    """Whether bytes left is recorded where they leave, never guessed from the type of an exception."""

    async def send(self, conn: Connection) -> ClientResponse:
        gate = current_gate.get()
        if gate.is_shut():
            raise TooLateError
        gate.passed = True
        gate.connection = conn.protocol
        return await super().send(conn)

    async def write_bytes(
        self, writer: AbstractStreamWriter, conn: Connection, content_length: int | None = None
    ) -> None:
        # aiohttp holds the headers back until this runs, which may be a turn of the loop after `send`.
        gate = current_gate.get()
        if gate.is_shut() and conn.protocol is not None:
            gate.passed = False
            conn.protocol.set_exception(TooLateError())
        else:
            await super().write_bytes(writer, conn, content_length)
