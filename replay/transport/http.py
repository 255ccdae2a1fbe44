"""Sends each request at most once, within one total deadline."""

import asyncio
import math
import time
import zlib
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager, suppress
from typing import Self

import aiohttp

from errors.core.outbound import parse_retry_after
from replay.transport.exceptions import RefusedError
from replay.transport.failures import failure_kind
from replay.transport.gate import Gate, GatedRequest, current_gate
from replay.transport.outcomes import Outcome, Result, classify, read_error_code
from replay.transport.preparing import Prepared, prepare
from replay.transport.request import SavedRequest
from replay.transport.target import HttpTarget
from replay.transport.wire import header_value

MAX_ANSWER_BYTES = 16_384
# Below the shortest idle limit of common servers, which is Gunicorn's two seconds.
_KEEP_ALIVE_SECONDS = 1.0
_LAST_LOOK_SECONDS = 0.05


class HttpSender:
    """One target's connections. Create, use and close it in one event loop; the caller limits concurrency."""

    def __init__(self, target: HttpTarget, *, rolls_back: Container[str] = frozenset()) -> None:
        self._target = target
        self._rolls_back = rolls_back
        # A request written to a connection that the server has just closed looks the same as one that it
        # applied. Where that would need a person to settle it, every request gets a new connection.
        connector = (
            aiohttp.TCPConnector(limit=0, keepalive_timeout=_KEEP_ALIVE_SECONDS)
            if target.idempotent
            else aiohttp.TCPConnector(limit=0, force_close=True)
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            request_class=GatedRequest,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None),
            trust_env=False,
            auto_decompress=False,
            headers={"User-Agent": "errata-replay"},
            skip_auto_headers=("Content-Type", "Accept-Encoding"),
        )
        # aiohttp repeats a GET, PUT or DELETE whose connection drops, and has no public switch for it.
        self._session._retry_connection = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._session.close()

    async def send(self, request: SavedRequest, *, start_by: float = math.inf) -> Result:
        """Every failure is a Result. Nothing is written once `time.monotonic()` is past `start_by`."""
        try:
            prepared = prepare(self._target, request, now=int(time.time()))
        except RefusedError as refusal:
            return Result(outcome=Outcome.REJECTED, kind=refusal.reason, sent=False)
        return await self.exchange(prepared, start_by=start_by)

    async def exchange(self, prepared: Prepared, *, start_by: float = math.inf) -> Result:
        started = time.monotonic()
        gate = Gate(min(start_by, started + self._target.timeout_seconds))
        if gate.is_shut():
            return Result(outcome=Outcome.RETRY, kind="too_late", sent=False)
        current_gate.set(gate)
        response, answer = None, bytearray()
        try:
            async with (
                _deadline(self._target.timeout_seconds),
                self._session.request(
                    prepared.method,
                    prepared.url,
                    headers=prepared.headers,
                    data=prepared.body or None,
                    allow_redirects=False,
                ) as response,
            ):
                _retire_connection_after_failure(response, gate)
                while chunk := await response.content.read(MAX_ANSWER_BYTES - len(answer)):
                    answer += chunk
        # Whatever went wrong, the caller must learn whether the request left. A status that has already
        # arrived stands, however its body ends.
        except Exception as error:
            if response is None:
                return Result(
                    outcome=Outcome.UNKNOWN if gate.passed else Outcome.RETRY,
                    kind=failure_kind(error, sent=gate.passed),
                    sent=gate.passed,
                    duration_seconds=time.monotonic() - started,
                )
        return self._answered(response, bytes(answer), time.monotonic() - started)

    def _answered(self, response: aiohttp.ClientResponse, answer: bytes, duration_seconds: float) -> Result:
        status, headers = response.status, response.headers
        if headers.get("Content-Encoding", "").lower() in ("gzip", "deflate"):
            with suppress(zlib.error):
                answer = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(answer, MAX_ANSWER_BYTES)
        failed = not 200 <= status < 300
        error_code = read_error_code(answer) if failed else ""
        wait = parse_retry_after(headers.get("Retry-After", ""), now=time.time()) if failed else None
        return Result(
            outcome=classify(
                status, retry_after_seconds=wait, error_code=error_code, rolls_back=self._rolls_back
            ),
            kind=f"http_{status}" if failed else "",
            status=status,
            error_code=error_code,
            retry_after_seconds=wait,
            answer=answer,
            answer_content_type=header_value(headers.get("Content-Type", ""))[:200],
            duration_seconds=duration_seconds,
        )


def _retire_connection_after_failure(response: aiohttp.ClientResponse, gate: Gate) -> None:
    # Uvicorn, for one, closes the connection after an unhandled exception without announcing it.
    if response.status >= 400 and gate.connection is not None:
        if response.connection is None:
            gate.connection.close()
        else:
            gate.connection.force_close()


@asynccontextmanager
async def _deadline(seconds: float) -> AsyncIterator[None]:
    """Expires in two steps, so that a thawed worker first reads an answer that came while it was frozen."""
    loop = asyncio.get_running_loop()
    last_look = min(_LAST_LOOK_SECONDS, seconds)
    async with asyncio.timeout(None) as timeout:
        timer = loop.call_later(seconds - last_look, lambda: timeout.reschedule(loop.time() + last_look))
        try:
            yield
        finally:
            timer.cancel()
