"""Finds the logs that match a filter, newest first."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice

from django.conf import settings

from errors.search.documents import COLUMNS, Checker
from errors.search.positions import MAX_CHUNK, Position, at, batches_by_size
from errors.search.selection import Selection
from errors.search.sources import Source, sources_for

FIRST_CHECKED = 128
MAX_CHECKED = 1000

# A step's matches, and the position down to which everything has been looked at: None at the end.
Step = tuple[list[Position], Position | None]


@dataclass(frozen=True)
class Found:
    positions: list[Position]
    # Where to go on from. None when nothing is left to look at.
    next: Position | None
    # The time budget ended the search before the page was full.
    stopped_early: bool = False


def find(
    selection: Selection, *, limit: int, after: Position | None = None, max_steps: int | None = None
) -> Found:
    """`max_steps` bounds the work, where the time budget would give another result on each try."""
    deadline = time.monotonic() + settings.SEARCH_BUDGET_MS / 1000
    found: list[Position] = []
    for taken, (matches, reached) in enumerate(steps(selection, after, limit + 1), 1):
        found += matches
        if len(found) > limit:
            return Found(found[:limit], found[limit - 1])
        if reached and (taken == max_steps or time.monotonic() > deadline):
            return Found(found, reached, stopped_early=len(found) < limit)
    return Found(found, None)


def steps(selection: Selection, after: Position | None, wanted: int) -> Iterator[Step]:
    """Alternates between two sources and follows whichever is ahead: at most twice the faster one's cost."""
    reached: Position | None = None
    for walk in cycle([_walk(selection, source, wanted) for source in sources_for(selection, after, wanted)]):
        matches, position = next(walk)
        if reached is None or position is None or position < reached:
            yield [match for match in matches if reached is None or match < reached], position
            if position is None:
                return
            reached = position


def _walk(selection: Selection, source: Source, wanted: int) -> Iterator[Step]:
    checker = Checker(selection.texts)
    size = wanted if source.is_exact else min(wanted, FIRST_CHECKED)
    while True:
        chunk = list(islice(source.positions, size))
        matches = chunk if source.is_exact else _matches_among(chunk, selection, checker)
        yield matches, chunk[-1] if len(chunk) == size else None
        size = max(size, min(size * 2, MAX_CHECKED))


def _matches_among(chunk: list[Position], selection: Selection, checker: Checker) -> list[Position]:
    if selection.texts:
        batches = batches_by_size(selection.rows(), chunk)
        documents = (document for rows in batches for document in rows.values_list(*COLUMNS))
        accepted = {document[0] for document in documents if checker.accepts(document)}
    else:
        accepted = set(selection.rows().filter(at(chunk)).values_list("id", flat=True))
    return [position for position in chunk if position.id in accepted]


def position_batches(selection: Selection) -> Iterator[list[Position]]:
    """Every match, with no time budget and in constant memory."""
    return (matches for matches, _ in steps(selection, None, MAX_CHUNK) if matches)
