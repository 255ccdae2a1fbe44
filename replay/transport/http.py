"""Sends each request at most once, within one total deadline."""

import math
import re
import time
from collections.abc import Container
from typing import Self

from errors.base.core.outbound import parse_retry_after
from replay.transport.answers import body_of, failure_in, read_error_code
from replay.transport.connections import Connections
from replay.transport.exceptions import RefusedError
from replay.transport.exchange import MAX_ANSWER_BYTES, Answer
from replay.transport.outcomes import Outcome, Result, classify, failure_kind
from replay.transport.preparing import Prepared, SavedRequest, prepare
from replay.transport.target import HttpTarget
from replay.transport.wire import has_control, header_value, wire_bytes

_USUALLY_WITHOUT_BODY = ("GET", "HEAD", "OPTIONS")
_STORED = re.compile(rb"(x-)?idempoten(t|cy)(-key)?-(replay(ed)?|cached?|hit|status)")
_STORED_VALUES = ("true", "1", "yes", "hit", "replay", "replayed", "cached", "duplicate")
_TOO_LATE = Result(outcome=Outcome.RETRY, kind="too_late", sent=False)


class HttpSender:
    """One target's connections. Create, use and close it in one event loop; the caller limits concurrency."""

    def __init__(self, target: HttpTarget, *, rolls_back: Container[str] = frozenset()) -> None:
        self._target = target
        self._rolls_back = rolls_back
        self._connections = Connections(target.base_url, target.tls)
        self._usual = {"Host": target.host, "User-Agent": "errata-replay", "Accept": "*/*"}
        # A request written to a connection that the server has just closed looks the same as one that it
        # applied. Where that would need a person to settle it, every request gets a new connection.
        if not target.idempotent:
            self._usual["Connection"] = "close"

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
        given = set(map(str.lower, prepared.headers))
        lines = [
            f"{prepared.method} {prepared.url.raw_path_qs} HTTP/1.1",
            *(f"{name}: {value}" for name, value in self._usual.items() if name.lower() not in given),
            *map(": ".join, prepared.headers.items()),
        ]
        if prepared.body or prepared.method not in _USUALLY_WITHOUT_BODY:
            lines.append(f"Content-Length: {len(prepared.body)}")
        # Each value was checked where it was made. This is the last line of defence.
        if has_control("".join(lines)):
            raise RefusedError("bad_header")
        return b"%b\r\n\r\n%b" % (b"\r\n".join(map(wire_bytes, lines)), prepared.body)

    def _result(self, answer: Answer, duration_seconds: float) -> Result:
        status = answer.status
        if status is None:
            outcome = Outcome.RETRY if answer.failure == "client_certificate" else Outcome.UNKNOWN
            return Result(outcome=outcome, kind=answer.failure, duration_seconds=duration_seconds)
        body = body_of(answer)
        partly_applied = answer.header(b"errata-applied").lower() == "maybe"
        kind = f"http_{status}"
        if 200 <= status < 300:
            kind = "reported_failure" if partly_applied else failure_in(body, self._target.failure_rules)
        error_code = read_error_code(body.content) if kind else ""
        wait = parse_retry_after(answer.header(b"retry-after"), now=time.time()) if kind else None
        outcome = classify(
            status, retry_after_seconds=wait, error_code=error_code, rolls_back=self._rolls_back
        )
        if partly_applied or (kind and outcome is Outcome.DELIVERED):
            outcome = Outcome.UNKNOWN
        return Result(
            outcome=outcome,
            kind=kind,
            status=status,
            error_code=error_code,
            retry_after_seconds=wait,
            partly_applied=partly_applied,
            stored=_is_stored(answer),
            answer=body.content[:MAX_ANSWER_BYTES],
            answer_content_type=header_value(answer.header(b"content-type"))[:200],
            duration_seconds=duration_seconds,
        )


def _is_stored(answer: Answer) -> bool:
    names = filter(_STORED.fullmatch, answer.headers)
    return any(answer.header(name).lower() in _STORED_VALUES for name in names)


def _not_sent(kind: str, started: float) -> Result:
    return Result(outcome=Outcome.RETRY, kind=kind, sent=False, duration_seconds=time.monotonic() - started)
