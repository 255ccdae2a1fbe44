"""A JSON document with its answers made in advance: plain, gzipped and 304."""

import gzip
import re
from collections.abc import Callable, Mapping

from errors.base.web.fast import FastResponse
from errors.registry.content import etag_of

# A request header by its lower-case name; "" when absent.
Header = Callable[[bytes], str]

FRESHNESS = "max-age=60, stale-if-error=604800"
_GZIP = re.compile(r"(?:^|,) {0,9}(?:x-)?gzip\b(?! {0,9}; {0,9}q=0(?:\.0{0,9})? {0,9}(?:,|$))", re.IGNORECASE)


def names_etag(condition: str, etag: str) -> bool:
    """Whether an If-Match or If-None-Match list has it. `W/` is ignored: a proxy that gzips adds it."""
    return etag in condition or condition.strip() == "*"


def encoded(headers: Mapping[str, object]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), str(value).encode()) for name, value in headers.items()]


class Cacheable:
    def __init__(self, body: bytes, headers: Mapping[str, str]) -> None:
        self.etag = etag_of(body)
        # Both encodings share one tag, which is therefore weak on the second.
        self.plain = _answers(body, {**headers, "etag": self.etag}, {})
        self.gzipped = _answers(
            gzip.compress(body, mtime=0), {**headers, "etag": f"W/{self.etag}"}, {"content-encoding": "gzip"}
        )

    def answer(self, method: str | None, header: Header) -> FastResponse:
        whole, head, unchanged = self.gzipped if _GZIP.search(header(b"accept-encoding")) else self.plain
        if names_etag(header(b"if-none-match"), self.etag):
            return unchanged
        return head if method == "HEAD" else whole


def _answers(body: bytes, always: Mapping[str, str], coding: Mapping[str, str]) -> list[FastResponse]:
    full = encoded({**always, **coding, "content-type": "application/json", "content-length": len(body)})
    return [
        FastResponse(200, full, body),
        FastResponse(200, full, b""),
        FastResponse(304, encoded(always), b""),
    ]
