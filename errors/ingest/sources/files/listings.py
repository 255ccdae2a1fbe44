"""Opens a file such as `{"fact_error_logs": [...]}`, as database tools and APIs save their rows."""

from collections.abc import Iterator
from itertools import chain

from errors.base.jsontext import MalformedJson, members, split_records

_RECORD_FIELDS = frozenset({"message", "exception_class", "error_code", "raw_payload", "log", "timestamp"})


def unlisted(records: Iterator[bytes]) -> Iterator[bytes]:
    """The first record decides, so that an ordinary file is not read twice."""
    first = next(records, None)
    if first is None:
        return
    records = chain([first], records)
    if _rows_in(first) is None:
        yield from records
        return
    for record in records:
        rows = _rows_in(record)
        yield from [record] if rows is None else rows


def _rows_in(record: bytes) -> list[bytes] | None:
    """None unless it is an object that is no log itself and holds exactly one array."""
    try:
        found = members(record)
    except MalformedJson:
        return None
    arrays = [value for value in found.values() if value.startswith(b"[")]
    if len(arrays) != 1 or not _RECORD_FIELDS.isdisjoint(found):
        return None
    rows = split_records(arrays[0], limit=len(record))
    return rows if all(row.startswith(b"{") for row in rows) else None
