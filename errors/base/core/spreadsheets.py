"""CSV that a spreadsheet opens as text: UTF-8 with a byte order mark, and no cell that runs as a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain

CONTENT_TYPE = "text/csv; charset=utf-8"
CHUNK_CHARACTERS = 64 * 1024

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
