"""Reading the values that a library's message quotes: one by itself, a bracketed list, or a table's row."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from errors.base.masking.budget import Budget
from errors.base.masking.patterns import Bounds, before, line_end, probe, run
from errors.base.masking.words import CUT

_MAX_VALUE = 8192
_frames = re.compile(
    rb'File "[^"\n]*+", line \d++[^\n"]*+((?:\n(?:[ |]{0,80}\|)? {4}(?! *+File ")[^\n]*+)++)'
).finditer


class Value(NamedTuple):
    # Empty if the text gives none.
    name: bytes
    start: int
    end: int


class Cursor:
    """Readers move `position` past all that they have read."""

    def __init__(self, text: bytes, budget: Budget) -> None:
        self.text = text
        self.budget = budget
        self.position = 0
        # The column that each placeholder of the last SQL statement stands for, by key or number from 0.
        self.placeholders: dict[int | bytes, bytes] = {}
        self.saw_sql = False
        # Where lists start that are parameters if a statement follows, as it does when names are sorted.
        self.early_lists: list[int] = []

    def take_until(self, ending: re.Pattern[bytes]) -> Bounds:
        """Up to `ending` if it comes soon, and otherwise the rest of the line."""
        start = self.position
        found = ending.search(self.text, start, start + _MAX_VALUE)
        self.position = found.start() if found else line_end(self.text, start)
        self.budget.spend((self.position - start if found else min(len(self.text) - start, _MAX_VALUE)) // 30)
        return start, self.position


# Always matches. A quote that is never closed ends with its line.
_token = re.compile(
    rb"""(?:[ \t]++|(?<=[\[{(,])\r?\n|\r?\n(?= {0,80}+[\]})]))*+(?:"""
    rb"(?P<gap>\.\.\. (?:displaying )?\d[a-z \d]{1,60}+\.\.\.)|"
    rb"""(?:[bur]?(?:'(?P<single>(?:[^'\\\n]++|\\.)*+)'?|"(?P<double>(?:[^"\\\n]++|\\.)*+)"?)"""
    rb"""|(?P<bare>\[masked\]|(?:datetime\.\w++|Decimal)\([^()\n]{0,200}+[()]{0,2}"""
    rb"""|(?:[^\s'"\[\]{}(),:=]++|:(?=\d))++))(?P<sign> ?(?:=>|[:=]))?"""
    rb"|(?P<open>[\[{(])|(?P<close>[\]})])|(?P<comma>,)|[:=]|(?P<end>))"
).match
_opens_rows = probe(rb"\s*+\[\s*+[(\[{]")
_more_words = probe(rb" [^\s,)\]}]")
_is_made_up = re.compile(rb"\w*[^\W_]_\d{1,5}").fullmatch
_cut = re.compile(CUT).search
_word = run(rb"[^\s,;)]*+")
_cells = re.compile(rb"(?:[^,]++|,(?! ))++").finditer
_tight_cells = re.compile(rb"[^,]++").finditer


def one_value(cursor: Cursor, name: bytes = b"") -> Iterator[Value]:
    text, start = cursor.text, cursor.position
    token = _token(text, start)
    if token and token["open"]:
        yield from listed(cursor, name)
    elif token and (quoted := _quoted(token)):
        cursor.position = quoted[1]
        yield Value(name, *quoted)
    else:
        cursor.position = _word(text, start)
        yield Value(name, start, cursor.position)


def _quoted(token: re.Match[bytes]) -> Bounds | None:
    return next((token.span(kind) for kind in ("single", "double") if token[kind] is not None), None)


def listed(cursor: Cursor, name: bytes = b"", *, bound: bool = False, limit: int = 0) -> Iterator[Value]:
    """The values in nested brackets, each under its key or else `name`.

    With `bound` they are the parameters of the last SQL statement: one row, or a list of rows.
    """
    text, columns = cursor.text, cursor.placeholders if bound else {}
    row_depth = 2 if _opens_rows(text, cursor.position) else 1
    # The name that each open bracket stands under.
    names, place = [name], 0
    key: bytes | None = None
    while (token := _token(text, cursor.position, limit or len(text))) and token["end"] is None:
        cursor.budget.spend(3 + len(token[0]) // 50)
        cursor.position = token.end()
        in_row = len(names) - 1 == row_depth
        own = (columns.get(place, names[-1]) if in_row else names[-1]) if key is None else key
        if token["open"]:
            place = 0 if len(names) == row_depth else place
            names.append(own)
            key = None
        elif token["close"]:
            if len(names) <= 2:
                return
            names.pop()
        elif token["comma"]:
            place, key = place + in_row, None
        elif token["gap"]:
            columns = {} if in_row else columns
        elif bounds := _quoted(token) or (token["bare"] and token.span("bare")):
            if not bound and (cut := _cut(text, *bounds)):
                # What follows a cut may belong to any other member.
                yield from (Value(own, bounds[0], cut.start()), Value(b"", cut.end(), bounds[1]))
                names, key = [b""] * len(names), None
                cursor.budget.spend(len(names) // 50)
            elif token["sign"]:
                key = _column(text[bounds[0] : bounds[1]], columns)
            elif not (token["bare"] and text.startswith(b"(", token.end())):
                yield Value(own, *bounds)
                # Go puts only spaces between values, and a value may hold one, so places cannot be counted.
                if in_row and token["bare"] and _more_words(text, token.end()):
                    columns = {}


def _column(key: bytes, columns: dict[int | bytes, bytes]) -> bytes:
    """SQLAlchemy makes up keys such as `crypt_1`, which say nothing of the value."""
    return columns.get(key, key) if _is_made_up(key) else key


def row(cursor: Cursor, bounds: Bounds, names: Sequence[bytes] = ()) -> Iterator[Value]:
    """Values without quotes, as a database prints them. If one holds a comma, no name can be trusted."""
    text = cursor.text
    cursor.budget.spend(2 * text.count(b",", *bounds))
    split = _cells if text.find(b", ", *bounds) >= 0 else _tight_cells
    cells = [bounds] if len(names) == 1 and names[0] else [cell.span() for cell in split(text, *bounds)]
    for index, (start, end) in enumerate(cells):
        name = names[index] if len(names) == len(cells) else b""
        yield Value(name, start + text.startswith(b" ", start), end)


class SourceLines:
    """The lines of code in a Python traceback, where `token=token` names a variable and holds no secret."""

    def __init__(self, text: bytes) -> None:
        self._text = text

    @cached_property
    def _bounds(self) -> list[int]:
        return [bound for frame in _frames(self._text) for bound in frame.span(1)]

    def contains(self, position: int) -> bool:
        return bisect_right(self._bounds, position) % 2 == 1

    def is_code(self, position: int) -> bool:
        """In a source line, and outside its string literals."""
        if not self.contains(position):
            return False
        line = before(self._text, position).rpartition(b"\n")[2]
        return line.count(b'"') % 2 == 0 and line.count(b"'") % 2 == 0
