"""CSV to and from spreadsheets. What we write has a byte order mark, and no cell that runs as a formula."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

CONTENT_TYPE = "text/csv; charset=utf-8"
CHUNK_CHARACTERS = 64 * 1024
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 30

# Text that already starts with apostrophes gets one more, so that `unguarded` is exact.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")


def guarded(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """Reads back a cell that we wrote."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def csv_chunks(header: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Streams in constant memory. Pass numbers as numbers, so that a negative one is left alone."""
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    for row in chain([header], rows):
        writer.writerow(map(guarded, row))
        if buffer.tell() >= CHUNK_CHARACTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()


class Header(NamedTuple):
    separator: str
    # From 1, as a spreadsheet numbers its rows.
    row: int
    cells: list[str]


def find_header(lines: Iterable[str], score: Callable[[list[str]], int]) -> Header | None:
    """The first row whose cells score above 0, split by the separator that scores best.

    Reads no line beyond that row.
    """
    unfinished: dict[str, list[str]] = {separator: [] for separator in SEPARATORS}
    rows: Counter[str] = Counter()
    for line in islice(lines, HEADER_WITHIN_LINES):
        readings = []
        for separator, row in unfinished.items():
            row.append(line)
            if (cells := _finished_row(row, separator)) is not None:
                row.clear()
                rows[separator] += 1
                readings.append(Header(separator, rows[separator], cells))
        best = max(readings, key=lambda reading: score(reading.cells), default=None)
        if best and score(best.cells):
            return best
    return None


def _finished_row(lines: list[str], separator: str) -> list[str] | None:
    """None while a quoted cell is open, which shows in the reader asking for one more line."""
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=True)
    try:
        cells = next(reader)
    except csv.Error:
        return []
    return cells if reader.line_num <= len(lines) else None
