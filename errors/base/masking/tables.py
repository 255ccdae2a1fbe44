"""Secrets in a CSV text, known by their column's heading."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from errors.base.masking.budget import Budget
from errors.base.masking.names import Names, is_harmless
from errors.base.masking.patterns import Bounds, probe

_heading = probe(rb"(?:\xef\xbb\xbf)?(?:sep=.\r?\n)?\s*+([^\r\n={}<>]++)\r?\n", 8192)
_DELIMITERS = (b",", b";", b"\t", b"|")
_MAX_HEADING_WORDS = 5


def secret_cells(text: bytes, names: Names, budget: Budget) -> Iterator[Bounds]:
    if not (heading := _heading(text, 0)):
        return
    delimiter = max(_DELIMITERS, key=heading[1].count)
    titles = [title.strip(b' "') for title in heading[1].split(delimiter)]
    budget.spend(len(titles))
    columns = [
        (index, title)
        for index, title in enumerate(titles)
        if title.count(b" ") < _MAX_HEADING_WORDS and b":" not in title and names.is_secret(title)
    ]
    # A lone heading must be a bare name, or the first line of any message would be one.
    if not columns or (len(titles) == 1 and not names.is_bare_secret(titles[0])):
        return
    is_table = False
    for row in _rows(delimiter)(text, heading.end()):
        budget.spend(1)
        if not row[0].strip():
            continue
        is_table = is_table or (row[0].count(delimiter) >= len(titles) - 1 and not row[0].startswith(b"  "))
        if not is_table:
            return
        for index, title in columns:
            budget.spend(2 + len(row[0]) // 50)
            if cell := _cell(delimiter, index, index == len(titles) - 1).match(text, *row.span()):
                start, end = cell.span(1)
                quoted = cell[1].startswith(b'"') and cell[1].endswith(b'"') and end - start > 1
                if not is_harmless(title, cell[1]):
                    yield start + quoted, end - quoted


def _cell_pattern(delimiter: bytes) -> bytes:
    return rb'(?: ?"[^"]*+(?:""[^"]*+)*+"?)?+[^%s\r\n]*+' % re.escape(delimiter)


@lru_cache
def _rows(delimiter: bytes) -> Callable[[bytes, int], Iterator[re.Match[bytes]]]:
    cell = _cell_pattern(delimiter)
    return re.compile(rb"(?=[^\r\n])%s(?:%s%s)*+" % (cell, re.escape(delimiter), cell)).finditer


@lru_cache(maxsize=1024)
def _cell(delimiter: bytes, index: int, is_last: bool) -> re.Pattern[bytes]:
    """The last column takes the rest of its row, in case a delimiter was left unquoted."""
    cell = _cell_pattern(delimiter)
    return re.compile(
        rb"(?s)(?:%s%s){%d}(%s)" % (cell, re.escape(delimiter), index, b".*" if is_last else cell)
    )
