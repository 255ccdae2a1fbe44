"""Reads a record's `http_status`, which decides whether its request may be replayed."""

import re
from http import HTTPStatus

_numbered = re.compile(rb'"?\s*(?:HTTP(?:/[0-9.]+)?\s+)?([1-5][0-9][0-9])(?![0-9])', re.IGNORECASE).match
# How loggers say that there was no answer.
_is_absent = re.compile(rb'"?\s*(?:0|-1?|null|none|n/a)?\s*"?', re.IGNORECASE).fullmatch
_BY_NAME = {status.name.replace("_", "").encode(): status.value for status in HTTPStatus}


def status_in(raw: bytes) -> int | None:
    """From JSON such as `403`, `"403 Forbidden"` or `"FORBIDDEN"`."""
    if number := _numbered(raw):
        return int(number[1])
    return _BY_NAME.get(raw.translate(None, b'" _-').upper())


def is_unreadable(raw: bytes) -> bool:
    return not (_is_absent(raw) or status_in(raw))
