"""Calls an address that an admin configured, within one total deadline."""

import asyncio
import re
from collections.abc import Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

import aiohttp

from errors.base.core.failures import OutageError

DEADLINE_SECONDS = 10
MAX_ANSWER_BYTES = 4096
MAX_RETRY_AFTER_SECONDS = 3600.0


class UnreachableError(OutageError):
    """Names only the kind of failure: the client's own errors quote the address, which may be secret."""


@dataclass(frozen=True)
class Answer:
    status: int
    retry_after: str
    body: bytes

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


def post_json(url: str, body: bytes, headers: Mapping[str, str] | None = None) -> Answer:
    return _answer_to(_request("POST", url, body, {"Content-Type": "application/json", **(headers or {})}))


def get(url: str) -> Answer:
    return _answer_to(_request("GET", url, None, {}))


def _answer_to(request: Coroutine[None, None, Answer]) -> Answer:
    try:
        # On a thread of its own, since the caller's may already run an event loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, request).result()
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise UnreachableError(type(error).__name__) from None


async def _request(method: str, url: str, body: bytes | None, headers: dict[str, str]) -> Answer:
    """Follows no redirect and uses no proxy."""
    async with (
        asyncio.timeout(DEADLINE_SECONDS),
        aiohttp.ClientSession(headers={"User-Agent": "errata"}) as session,
        session.request(method, url, data=body, headers=headers, allow_redirects=False) as response,
    ):
        try:
            answer = await response.content.readexactly(MAX_ANSWER_BYTES)
        except asyncio.IncompleteReadError as short:
            answer = short.partial
        return Answer(response.status, response.headers.get("Retry-After", ""), answer)


def parse_retry_after(value: str, *, now: float) -> float | None:
    """Seconds to wait, capped; None when the header is neither seconds nor a date."""
    value = value.strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return min(float(value), MAX_RETRY_AFTER_SECONDS)
    try:
        moment = parsedate_to_datetime(value)
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - now
    except (ValueError, OverflowError):
        return None
    return min(max(seconds, 0.0), MAX_RETRY_AFTER_SECONDS)
