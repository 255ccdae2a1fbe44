"""One HTTP/1.1 connection, which writes a request exactly when told to and never again.

General clients retry, and write some time after the call, so their errors cannot say whether a request left.
"""

import asyncio
from dataclasses import dataclass, field
from typing import cast

import httptools

from replay.transport.outcomes import refuses_certificate

# How much of a body is kept, and how much is read to see whether it reports a failure.
MAX_ANSWER_BYTES = 16_384
MAX_BODY_BYTES = 10 * 1024 * 1024
MAX_HEAD_BYTES = 256 * 1024
# Chunk framing counts too.
MAX_RECEIVED_BYTES = 2 * MAX_BODY_BYTES
_LAST_LOOK_SECONDS = 0.05
_SWITCHING_PROTOCOLS = 101
# Without either, a body ends with its connection.
_FRAMING = {b"content-length", b"transfer-encoding"}


@dataclass(slots=True)
class Answer:
    """A status that has arrived stands, however its body ends. Without one, `failure` says why."""

    status: int | None = None
    # By lower-case name. Of repeated ones, the first.
    headers: dict[bytes, bytes] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    is_whole: bool = False
    failure: str = ""

    def header(self, name: bytes) -> str:
        return self.headers.get(name, b"").strip().decode(errors="replace")


class Connection(asyncio.Protocol):
    """It closes itself unless an answer ends cleanly and the server agrees to keep it."""

    def __init__(self) -> None:
        self._answered: asyncio.Future[Answer] | None = None
        self._parser: httptools.HttpResponseParser | None = httptools.HttpResponseParser(self)
        # Lenient, as browsers are. Nothing is forwarded, and refusing a sloppy 200 would put it in doubt.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )

    @property
    def is_open(self) -> bool:
        """False from a reset on, which is a turn of the loop before `connection_lost`."""
        return self._parser is not None and not self._transport.is_closing()

    def send(self, request: bytes, *, seconds: float, head_only: bool) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        self._answer, self._received, self._head_only = Answer(), 0, head_only
        answered = self._answered = loop.create_future()
        last_look = min(_LAST_LOOK_SECONDS, seconds)
        self._timer = loop.call_later(seconds - last_look, self._take_last_look, last_look)
        self._transport.write(request)
        return answered

    def close(self, failure: str = "connection_lost") -> None:
        if self._parser is not None:
            self._parser = None
            self._transport.abort()
        self._finish(failure)

    def _take_last_look(self, seconds: float) -> None:
        """Times out in two steps, so that a worker that was frozen first reads an answer that has arrived."""
        self._timer = asyncio.get_running_loop().call_later(seconds, self.close, "timeout")

    def _finish(self, failure: str) -> None:
        answered, self._answered = self._answered, None
        if answered is not None:
            self._timer.cancel()
            self._answer.failure = "" if self._answer.status is not None else failure
            if not answered.done():
                answered.set_result(self._answer)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, error: Exception | None) -> None:
        self.close("client_certificate" if refuses_certificate(error) else "connection_lost")

    def eof_received(self) -> None:
        if self._answered is not None and not self._answer.headers.keys() & _FRAMING:
            self._answer.is_whole = True
        self.close()

    def data_received(self, data: bytes) -> None:
        parser = self._parser
        if self._answered is None or parser is None:
            self.close()
            return
        self._received += len(data)
        try:
            parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.close("bad_answer")
        if self._received > (MAX_HEAD_BYTES if self._answer.status is None else MAX_RECEIVED_BYTES):
            self.close("bad_answer")

    # The parser calls these.

    def on_message_begin(self) -> None:
        # An answer that nobody asked for must not pass for the next request's.
        if self._answered is None:
            self.close()

    def on_header(self, name: bytes, value: bytes) -> None:
        if self._answered is not None and self._answer.status is None:
            self._answer.headers.setdefault(name.lower(), value)

    def on_headers_complete(self) -> None:
        if self._parser is None:
            return
        status = self._parser.get_status_code()
        if 100 <= status < 200 and status != _SWITCHING_PROTOCOLS:
            self._answer.headers.clear()
            return
        self._answer.status = status
        if self._head_only or status == _SWITCHING_PROTOCOLS:
            self._answer.is_whole = True
            self.close()

    def on_body(self, chunk: bytes) -> None:
        if self._answered is not None:
            body = self._answer.body
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                self.close()

    def on_message_complete(self) -> None:
        if self._parser is None or self._answer.status is None:
            return
        self._answer.is_whole = True
        if self._parser.should_keep_alive() and not self._transport.get_write_buffer_size():
            self._finish("")
        else:
            self.close()
