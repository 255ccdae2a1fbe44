"""Cuts a JSON or NDJSON file of any size into pieces that end between records."""

import re
from collections.abc import Iterator
from typing import IO

from django.conf import settings
from django.utils.translation import gettext_noop

from errors.base.core.problems import Invalid
from errors.base.jsontext import split_records
from errors.ingest.reasons import template

NO_END = template(gettext_noop("A record in the file is larger than %(size)s MB, or is not JSON."))
PIECE_BYTES = 1024 * 1024
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_array_start = re.compile(rb"\s*+\[(?=\s*+[{\]])").match
_line_break = re.compile(rb"[^\s,\[][ \t\r]*+\n(?=\{)").search
_between_objects = re.compile(rb"\}(?=\s*+,?\s*+\{)").finditer


def json_records(file: IO[bytes]) -> Iterator[bytes]:
    pending = file.read(PIECE_BYTES).removeprefix(b"\xef\xbb\xbf")
    array = _array_start(pending)
    opening, closing = (b"[", b"]") if array else (b"", b"")
    pending = pending[array.end() :] if array else pending
    while True:
        cut = (None if array else _line_end(pending)) or _record_end(pending)
        if not cut and len(pending) > settings.MAX_REQUEST_BYTES:
            raise Invalid(NO_END % {"size": settings.MAX_REQUEST_BYTES // 1024**2})
        if cut:
            yield from _split(opening + pending[:cut] + closing)
            pending = pending[cut:].lstrip(b" \t\r\n,")
        # Reading as much again as is pending keeps the search for a long record's end linear.
        more = file.read(max(PIECE_BYTES, len(pending)))
        if not more:
            break
        pending += more
    yield from _split(opening + pending)


def _split(piece: bytes) -> list[bytes]:
    return split_records(piece, limit=len(piece))


def _near_the_end(data: bytes) -> int:
    return len(data) * 7 // 8


def _line_end(data: bytes) -> int | None:
    found = _line_break(data, _near_the_end(data)) or _line_break(data)
    return found.end() if found else None


def _record_end(data: bytes) -> int | None:
    """The end of an object that is in no other, and in no string."""
    for start in (_near_the_end(data), 0):
        depth = in_string = counted = 0
        for found in _between_objects(data, start):
            unescaped = data[counted : found.end()].replace(b"\\\\", b"").replace(b'\\"', b"")
            pieces = unescaped.translate(None, _NOT_STRUCTURE).split(b'"')
            brackets = b"".join(pieces[in_string::2])
            depth += 2 * (brackets.count(b"{") + brackets.count(b"[")) - len(brackets)
            in_string = (in_string + len(pieces) - 1) % 2
            counted = found.end()
            if depth == 0 and not in_string:
                return counted
    return None
