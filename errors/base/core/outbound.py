"""Calls an address that an admin configured, within one total deadline."""

import asyncio
import re
import ssl
from collections.abc import Mapping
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
    return request("POST", url, body, {"Content-Type": "application/json", **(headers or {})})


def get(url: str) -> Answer:
    return request("GET", url, None, {})


def request(
    method: str,
    url: str,
    body: bytes | None,
    headers: Mapping[str, str],
    *,
    ca_file: str = "",
    max_answer_bytes: int = MAX_ANSWER_BYTES,
) -> Answer:
    """Follows no redirect and uses no proxy. With `ca_file`, no other authority is trusted."""

    async def exchange() -> Answer:
        tls = ssl.create_default_context(cafile=ca_file) if ca_file else True
        async with (
            asyncio.timeout(DEADLINE_SECONDS),
            aiohttp.ClientSession(headers={"User-Agent": "errata"}) as session,
            session.request(
                method, url, data=body, headers=headers, allow_redirects=False, ssl=tls
            ) as response,
        ):
            try:
                answer = await response.content.readexactly(max_answer_bytes)
            except asyncio.IncompleteReadError as short:
                answer = short.partial
            return Answer(response.status, response.headers.get("Retry-After", ""), answer)

    try:
        # On a thread of its own, since the caller's may already run an event loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, exchange()).result()
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise UnreachableError(type(error).__name__) from None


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
