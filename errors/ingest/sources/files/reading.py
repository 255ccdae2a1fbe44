"""Reads a file into batches, in constant memory."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, islice
from typing import IO, Any, cast

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from errors.base.core.problems import Invalid
from errors.ingest.batches import Batch
from errors.ingest.crashes import guarded
from errors.ingest.intake import Arrival, Kind, Refused
from errors.ingest.lines.reading import failure_in
from errors.ingest.records import Record, record_from, record_members
from errors.ingest.rows import log_row
from errors.ingest.rules import Rules
from errors.ingest.sources.files.csv_stream import csv_records
from errors.ingest.sources.files.json_stream import json_records
from errors.ingest.sources.files.listings import unlisted
from errors.ingest.sources.files.times import readable_time
from errors.ingest.sources.tables import nested, row_cells, row_record
from errors.ingest.writing import LogRow, write_logs
from errors.logs.models import Source

BATCH_RECORDS = 2500
BATCH_BYTES = 4 * 1024**2
_HEAD_BYTES = 64 * 1024
# The second form is NDJSON whose first line was cut.
_is_json = re.compile(rb'(?:\xef\xbb\xbf)?\s*+[\[{](?!\0)|[^\n]*+\s++\{"').match


class JoinedChunks(io.RawIOBase):
    """Reads chunks as one file, and counts how far it has come."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")
        self.bytes_read = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        self.bytes_read += size
        return size


def read_file_record(raw: bytes, arrival: Arrival) -> LogRow:
    return _dated_row(record_from(nested(failure_in(record_members(raw)))), arrival)


def read_file_row(raw: bytes, arrival: Arrival) -> LogRow:
    return _dated_row(row_record(row_cells(raw)), arrival)


def _dated_row(record: Record, arrival: Arrival) -> LogRow:
    # A file can be corrected and imported again, which a stored log would stand in the way of.
    if record.status_unreadable:
        raise Refused(
            gettext_noop("`http_status` cannot be read. Write a number from 100 to 599, or nothing.")
        )
    if "timestamp" in record.fields:
        record.fields["timestamp"] = readable_time(record.fields["timestamp"])
    return log_row(record, arrival)


FILE_RECORD = Kind("file record", read_file_record, write_logs)
FILE_ROW = Kind("file row", read_file_row, write_logs)


def file_batches(rules: Rules, file: io.RawIOBase, *, skip: int = 0) -> Iterator[Batch]:
    """Leaves out the first `skip` records. Raises Invalid where the file cannot be read any further."""
    try:
        plain = io.BufferedReader(file, _HEAD_BYTES)
        if plain.peek(2).startswith(b"\x1f\x8b"):
            plain = io.BufferedReader(cast(io.RawIOBase, gzip.GzipFile(fileobj=plain)), _HEAD_BYTES)
        kind, records = _records(plain, plain.peek(_HEAD_BYTES))
        numbers = count(skip)
        for group in _groups(islice(records, skip, None)):
            with guarded(kind, group, rules) as safe:
                batch = Batch(group, _numbering(safe, numbers), Arrival(rules, Source.FILE, timezone.now()))
            yield batch
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise Invalid(_("The gzip file is damaged or cut short.")) from error


def _records(file: IO[bytes], head: bytes) -> tuple[Kind, Iterator[bytes]]:
    if not head:
        raise Invalid(_("The file is empty."))
    return (FILE_RECORD, unlisted(json_records(file))) if _is_json(head) else (FILE_ROW, csv_records(file))


def _numbering(kind: Kind, numbers: Iterator[int]) -> Kind:
    """Knows a record with no id or time by its content and place, so a second import finds it stored."""

    def read(raw: bytes, arrival: Arrival) -> LogRow:
        number = next(numbers)
        row = cast(LogRow, kind.read(raw, arrival))
        if row.key:
            return row
        return row._replace(key=arrival.rules.digest("file", str(number), data=raw))

    return replace(kind, read=read)


def _groups(records: Iterable[bytes]) -> Iterator[list[bytes]]:
    group: list[bytes] = []
    size = 0
    for record in records:
        group.append(record)
        size += len(record)
        if len(group) == BATCH_RECORDS or size >= BATCH_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
