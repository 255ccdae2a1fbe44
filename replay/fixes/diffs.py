"""A line diff of bounded cost and size, for pages."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import groupby, islice
from typing import Literal, NamedTuple

_CONTEXT = 3
_MAX_LINES = 400
_MAX_LINE = 2000
# difflib can take cubic time, so longer stretches are compared line against line.
_MAX_TO_ALIGN = 300

Change = tuple[str, int, int, int, int]


class DiffLine(NamedTuple):
    """A `gap` stands for unchanged lines left out, and `cut` for the rest of a diff too long to show."""

    kind: Literal["same", "removed", "added", "gap", "cut"]
    text: str = ""


def diff_lines(before: str, after: str) -> list[DiffLine]:
    """Changed lines with a little context. Empty if the texts are equal."""
    if before == after:
        return []
    lines = list(islice(_lines(before.split("\n"), after.split("\n")), _MAX_LINES + 1))
    return lines if len(lines) <= _MAX_LINES else [*lines[:_MAX_LINES], DiffLine("cut")]


def _lines(old: list[str], new: list[str]) -> Iterator[DiffLine]:
    for tag, old_start, old_end, new_start, new_end in _changes(old, new):
        if tag != "equal":
            yield from (DiffLine("removed", _clip(old[at])) for at in range(old_start, old_end))
            yield from (DiffLine("added", _clip(new[at])) for at in range(new_start, new_end))
            continue
        at = old_start
        gap_start = old_start + (_CONTEXT if old_start or new_start else 0)
        gap_end = old_end - (_CONTEXT if old_end < len(old) or new_end < len(new) else 0)
        while at < old_end:
            if at == gap_start and gap_end - gap_start > 1:
                yield DiffLine("gap")
                at = gap_end
            else:
                yield DiffLine("same", _clip(old[at]))
                at += 1


def _changes(old: list[str], new: list[str]) -> Iterator[Change]:
    shortest = min(len(old), len(new))
    head = next((at for at in range(shortest) if old[at] != new[at]), shortest)
    tail = next((at for at in range(shortest - head) if old[-1 - at] != new[-1 - at]), shortest - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    yield "equal", 0, head, 0, head
    if max(old_end, new_end) - head <= _MAX_TO_ALIGN:
        matcher = SequenceMatcher(None, old[head:old_end], new[head:new_end], autojunk=False)
        for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
            yield tag, head + old_from, head + old_to, head + new_from, head + new_to
    elif old_end == new_end:
        for same, run in groupby(range(head, old_end), lambda at: old[at] == new[at]):
            numbers = list(run)
            yield "equal" if same else "replace", numbers[0], numbers[-1] + 1, numbers[0], numbers[-1] + 1
    else:
        yield "replace", head, old_end, head, new_end
    yield "equal", old_end, len(old), new_end, len(new)


def _clip(line: str) -> str:
    return line if len(line) <= _MAX_LINE else line[:_MAX_LINE] + "…"
