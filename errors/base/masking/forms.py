"""The fields of URL-encoded and multipart forms."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from errors.base.masking.escapes import ANY, FORM_VALUE, to_bytes

_pairs = re.compile(rb"(?=[^&])([^&=]*+)=?([^&]*+)").finditer
_declared_boundary = re.compile(rb'(?i:boundary)="?([^";\r\n]{1,200})').search
_first_boundary = re.compile(rb"\s*+--([^\r\n]{1,200})\r?\n").match
_headers = re.compile(rb"[ \t]*+\r?\n((?:[^\r\n]++\r?\n)*+)\r?\n").match
_part_name = re.compile(rb"""(?i)[; ]name\*?=(?:utf-8'')?(?:"([^"\r\n]*+)|([^;\s]*+))""").search


class Field(NamedTuple):
    """The value is at [start:end]; what introduces it, a name or a part's headers, begins at `head`."""

    name: bytes
    head: int
    start: int
    end: int


def form_fields(form: bytes) -> Iterator[Field]:
    for pair in _pairs(form):
        yield Field(FORM_VALUE.decode(pair[1]), pair.start(), *pair.span(2))


def multipart_fields(body: bytes, content_type: str) -> list[Field]:
    """Also the last part of a body that was cut off. Empty if no boundary is found."""
    boundary = _first_boundary(body) or _declared_boundary(to_bytes(content_type))
    if not boundary:
        return []
    bounds = [*_delimiters(body, b"--" + boundary[1].rstrip()), len(body)]
    fields = []
    for head, end in zip(bounds[1::2], bounds[2::2], strict=True):
        if headers := _headers(body, head, end):
            name = _part_name(headers[1])
            fields.append(
                Field(ANY.decode(name[1] or name[2] or b"") if name else b"", head, headers.end(), end)
            )
    return fields


def _delimiters(body: bytes, boundary: bytes) -> Iterator[int]:
    """The start and end of each, with its line break. A pattern would take a hundred times as long."""
    end = 0
    if body.startswith(boundary):
        yield from (0, end := len(boundary))
    while (start := body.find(b"\n" + boundary, end)) >= 0:
        yield start - body.endswith(b"\r", end, start)
        yield (end := start + 1 + len(boundary))
