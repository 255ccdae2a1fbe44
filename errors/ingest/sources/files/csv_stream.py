"""Reads a CSV file's rows, wherever its header is and whichever separator it has."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

from django.conf import settings
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from errors.base.core.problems import Invalid
from errors.base.core.spreadsheets import find_header, unguarded
from errors.ingest.reasons import template
from errors.ingest.records import TEXT_FIELDS
from errors.ingest.sources.tables import packed_row

LONG_LINE = template(gettext_noop("A line in the file is longer than %(size)s MB."))
REPEATED_COLUMN = template(gettext_noop("The header has the column %(name)s twice."))
_NEEDED = {"message", "exception_class", "error_code"}
_KNOWN = {*TEXT_FIELDS, "timestamp", "http_status", "route", "headers"}
_KNOWN |= {"request_context", "raw_payload", "raw_payload_base64"}
_BY_LETTERS = {name.replace("_", ""): name for name in _KNOWN}
# CSV has no null. These are how database tools write one.
_NULLS = frozenset({"", "\\N", "NULL"})
_OUR_EXPORT = frozenset({"id", "received_at", "replayable"})
_EXACT = frozenset({"raw_payload", "stack_trace", "message"})


class _Lines:
    """Remembers the lines of the row being read, so that a broken one reaches the quarantine as it stood."""

    def __init__(self, file: IO[bytes]) -> None:
        self._text = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="")
        self.of_row: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._text.readline(settings.MAX_REQUEST_BYTES)
        if not line:
            raise StopIteration
        if len(line) == settings.MAX_REQUEST_BYTES:
            raise Invalid(LONG_LINE % {"size": len(line) // 1024**2})
        self.of_row.append(line)
        return line


def csv_records(file: IO[bytes]) -> Iterator[bytes]:
    csv.field_size_limit(settings.MAX_REQUEST_BYTES)
    lines = _Lines(file)
    separator, names = _header(lines)
    cells_of = _exported_cells if _OUR_EXPORT.issubset(names) else _cells
    padded = f"{separator} " in lines.of_row[-1]
    rows = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=padded)
    while True:
        lines.of_row.clear()
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error:
            row = None
        if row is None or "".join(row[len(names) :]).strip():
            yield "".join(lines.of_row).encode(errors="surrogateescape")
        elif "".join(row).strip() and not _repeats_header(row, names):
            yield packed_row(cells_of(zip(names, row, strict=False)))


def _cells(row: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: cell if name in _EXACT else cell.strip() for name, cell in row if cell not in _NULLS}


def _exported_cells(row: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Only here is a leading apostrophe known to be a guard, and a payload known to be the body itself."""
    cells = {name: unguarded(cell) for name, cell in row if cell}
    if "raw_payload" in cells:
        cells["raw_payload"] = json.dumps(cells["raw_payload"], ensure_ascii=False)
    return cells


def _header(lines: _Lines) -> tuple[str, list[str]]:
    header = find_header(lines, _known_columns)
    if header is None:
        raise Invalid(
            _(
                "The file is neither JSON nor UTF-8 CSV with a header that names message, exception_class or "
                "error_code. From psql, copy it WITH (FORMAT csv, HEADER)."
            )
        )
    names = [_name(title) or f"column_{number}" for number, title in enumerate(header.cells, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1 and name in _KNOWN]:
        raise Invalid(REPEATED_COLUMN % {"name": repeated[0]})
    return header.separator, names


def _known_columns(titles: list[str]) -> int:
    names = set(map(_name, titles))
    return len(names & _KNOWN) if names & _NEEDED else 0


def _name(title: str) -> str:
    """`Error Code` and `errorCode` are `error_code`."""
    return _BY_LETTERS.get(re.sub(r"[\s_\ufeff-]", "", title).lower(), title.strip())


def _repeats_header(row: list[str], names: list[str]) -> bool:
    """As it does where files were joined."""
    pairs = zip(row, names, strict=False)
    return len(row) == len(names) and all(_name(cell) == name for cell, name in pairs if name in _KNOWN)
