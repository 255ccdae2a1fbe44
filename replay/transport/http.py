"""Sends each request at most once, within one total deadline."""

import math
import time
import zlib
from collections.abc import Container
from contextlib import suppress
from typing import Self

from yarl import URL

from errors.core.outbound import parse_retry_after
from replay.transport.connections import Connections
from replay.transport.exceptions import RefusedError
from replay.transport.exchange import MAX_ANSWER_BYTES, Answer
from replay.transport.failures import failure_kind
from replay.transport.outcomes import Outcome, Result, classify, read_error_code
from replay.transport.preparing import Prepared, prepare
from replay.transport.request import SavedRequest
from replay.transport.target import HttpTarget
from replay.transport.wire import header_value

_USUALLY_WITHOUT_BODY = ("GET", "HEAD", "OPTIONS")
_TOO_LATE = Result(outcome=Outcome.RETRY, kind="too_late", sent=False)


class HttpSender:
    """One target's connections. Create, use and close it in one event loop; the caller limits concurrency."""

    def __init__(self, target: HttpTarget, *, rolls_back: Container[str] = frozenset()) -> None:
        self._target = target
        self._rolls_back = rolls_back
        self._connections = Connections(target.base_url)
        host = URL(target.base_url, encoded=True).host_port_subcomponent or ""
        usual = {"Host": host, "User-Agent": "errata-replay", "Accept": "*/*"}
        # A request written to a connection that the server has just closed looks the same as one that it
        # applied. Where that would need a person to settle it, every request gets a new connection.
        if not target.idempotent:
            usual["Connection"] = "close"
        fixed = {name.lower() for name in target.credentials.headers}
        self._usual = [f"{name}: {value}" for name, value in usual.items() if name.lower() not in fixed]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        self._connections.close()

    async def send(self, request: SavedRequest, *, start_by: float = math.inf) -> Result:
        """Every failure is a Result. Nothing is written once `time.monotonic()` is past `start_by`."""
        try:
            prepared = prepare(self._target, request, now=int(time.time()))
            return await self.exchange(prepared, start_by=start_by)
        except RefusedError as refusal:
            return Result(outcome=Outcome.REJECTED, kind=refusal.reason, sent=False)

    async def exchange(self, prepared: Prepared, *, start_by: float = math.inf) -> Result:
        """Raises RefusedError."""
        request, timeout, started = self._spelled(prepared), self._target.timeout_seconds, time.monotonic()
        if started > start_by:
            return _TOO_LATE
        try:
            connection = self._connections.reuse() or await self._connections.connect(timeout)
        except OSError as error:
            return _not_sent(failure_kind(error), started)
        answer = None
        try:
            now = time.monotonic()
            if now > min(start_by, started + timeout):
                return _TOO_LATE
            if not connection.is_open:
                return _not_sent("unreachable", started)
            answer = await connection.send(
                request, seconds=started + timeout - now, head_only=prepared.method == "HEAD"
            )
        finally:
            # Uvicorn, for one, closes the connection after an unhandled exception without announcing it.
            if self._target.idempotent and answer and answer.status and answer.status < 400:
                self._connections.keep(connection)
            else:
                connection.close()
        return self._result(answer, time.monotonic() - started)

    def _spelled(self, prepared: Prepared) -> bytes:
        lines = [
            f"{prepared.method} {prepared.url.raw_path_qs} HTTP/1.1",
            *self._usual,
            *map(": ".join, prepared.headers.items()),
        ]
        if prepared.body or prepared.method not in _USUALLY_WITHOUT_BODY:
            lines.append(f"Content-Length: {len(prepared.body)}")
        # Each value was checked where it was made. This is the last line of defence.
        if not "".join(lines).isprintable():
            raise RefusedError("bad_header")
        return b"%b\r\n\r\n%b" % ("\r\n".join(lines).encode(), prepared.body)

    def _result(self, answer: Answer, duration_seconds: float) -> Result:
        status, body = answer.status, bytes(answer.body)
        if status is None:
            return Result(outcome=Outcome.UNKNOWN, kind=answer.failure, duration_seconds=duration_seconds)
        if answer.header(b"content-encoding").lower() in ("gzip", "deflate"):
            with suppress(zlib.error):
                body = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(body, MAX_ANSWER_BYTES)
        failed = not 200 <= status < 300
        error_code = read_error_code(body) if failed else ""
        wait = parse_retry_after(answer.header(b"retry-after"), now=time.time()) if failed else None
        return Result(
            outcome=classify(
                status, retry_after_seconds=wait, error_code=error_code, rolls_back=self._rolls_back
            ),
            kind=f"http_{status}" if failed else "",
            status=status,
            error_code=error_code,
            retry_after_seconds=wait,
            answer=body,
            answer_content_type=header_value(answer.header(b"content-type"))[:200],
            duration_seconds=duration_seconds,
        )


def _not_sent(kind: str, started: float) -> Result:
    return Result(outcome=Outcome.RETRY, kind=kind, sent=False, duration_seconds=time.monotonic() - started)
