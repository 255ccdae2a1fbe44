"""Chooses the quickest way to go through the logs that may match, newest first."""

import heapq
from collections.abc import Iterable, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from django.db.models import BigIntegerField, Max, Min, QuerySet, Sum
from django.db.models.expressions import RawSQL

from errors.logs.models import FeedEntry, LogRecovery, LogSeries, RecoveryRollup, Rollup
from errors.search.candidates import candidates
from errors.search.indexing import SEARCH_FEED
from errors.search.keys import Key, keys_required_by
from errors.search.models import Remainder, Segment
from errors.search.positions import Position, newest_first, unpacked
from errors.search.selection import Selection
from errors.search.time_ranges import time_ranges

# Reading this many logs is about as quick as asking the index.
WORTH_INDEXING = 5000


class Source(NamedTuple):
    positions: Iterator[Position]
    # Every position is a match, with nothing left to check.
    is_exact: bool


def sources_for(selection: Selection, after: Position | None, wanted: int) -> list[Source]:
    """Each source finds every match. There are two when it is unknown if words or filters narrow more."""
    if selection.series_ids == [] or selection.states == set():
        return [Source(iter(()), True)]
    is_exact, keys = not (selection.texts or selection.scan_test), _keys(selection)
    if selection.is_narrow:
        return [Source(newest_first(selection.indexed_rows(), after, wanted), is_exact)]
    if _has_few_logs(selection):
        return [Source(_from_series(selection, after, wanted), is_exact)]
    sources = [Source(_from_index(selection, keys, after, wanted), False)] if keys else []
    if selection.states is not None:
        sources.append(Source(_from_recoveries(selection, selection.states, after, wanted), False))
    elif selection.series_ids is not None:
        sources.append(Source(_from_series(selection, after, wanted), is_exact))
    return sources or [Source(newest_first(selection.indexed_rows(), after, wanted), is_exact)]


def _keys(selection: Selection) -> list[Key]:
    """Each phrase's best key, then each one's second best, and so on."""
    rounds = zip_longest(*map(keys_required_by, selection.phrases))
    return list(dict.fromkeys(key for keys in rounds for key in keys if key is not None))


def _has_few_logs(selection: Selection) -> bool:
    if selection.series_ids is None:
        return False
    logs = LogSeries.objects.filter(id__any=selection.series_ids).aggregate(total=Sum("logs"))["total"]
    return bool(logs < WORTH_INDEXING)


def _from_index(
    selection: Selection, keys: list[Key], after: Position | None, wanted: int
) -> Iterator[Position]:
    # A log moves from the feed to the remainder to a segment. Reading them in that order cannot miss it.
    unread = _in_feeds(selection, SEARCH_FEED.waiting(), after, wanted)
    remainder = Remainder.objects.filter(application=selection.application).values_list(
        "positions", flat=True
    )
    left_over = sorted(unpacked(remainder.first() or b""), reverse=True)
    segments = Segment.objects.filter(application=selection.application)
    if selection.since:
        segments = segments.filter(newest__gte=selection.since)
    if selection.until:
        segments = segments.filter(oldest__lt=selection.until)
    if after:
        segments = segments.filter(oldest__lte=after.timestamp)
    return _merged(selection, after, unread, left_over, candidates(segments, keys))


def _from_series(selection: Selection, after: Position | None, wanted: int) -> Iterator[Position]:
    for time_range in time_ranges(Rollup.objects.all(), selection, after):
        rows = selection.indexed_rows().filter(time_range.test())
        if time_range.has_few:
            rows = rows.filter(series__any=selection.series_ids)
        yield from newest_first(rows, after, wanted, few=time_range.has_few)


def _from_recoveries(
    selection: Selection, states: set[str], after: Position | None, wanted: int
) -> Iterator[Position]:
    """A log without a row in LogRecovery is still waiting in a feed."""
    unjoined = (
        _in_feeds(selection, FeedEntry.objects.all(), after, wanted) if selection.wants_unjoined() else ()
    )
    yield from _merged(
        selection, after, unjoined, *(_in_state(selection, state, after, wanted) for state in states)
    )


def _in_state(selection: Selection, state: str, after: Position | None, wanted: int) -> Iterator[Position]:
    rows = LogRecovery.objects.filter(selection.window(), selection.in_series(), state=state)
    if selection.series_ids is None:
        yield from newest_first(rows, after, wanted)
        return
    for time_range in time_ranges(RecoveryRollup.objects.filter(state=state), selection, after):
        yield from newest_first(rows.filter(time_range.test()), after, wanted)


def _in_feeds(
    selection: Selection, entries: QuerySet[FeedEntry], after: Position | None, wanted: int
) -> Iterable[Position]:
    """All logs between the first and the last that are waiting now, so a backlog takes no memory."""
    bounds = entries.aggregate(
        first=Min("log_ids__0"),
        last=Max(RawSQL("log_ids[cardinality(log_ids)]", (), BigIntegerField())),
        since=Min("received_from"),
        until=Max("received_to"),
    )
    if bounds["first"] is None:
        return ()
    ids, received = (bounds["first"], bounds["last"]), (bounds["since"], bounds["until"])
    rows = selection.indexed_rows().filter(id__range=ids, received_at__range=received)
    return newest_first(rows, after, wanted, few=ids[1] - ids[0] < WORTH_INDEXING)


def _merged(selection: Selection, after: Position | None, *sources: Iterable[Position]) -> Iterator[Position]:
    """Each position once, and only inside the window and past the cursor."""
    since, until = selection.since, selection.until
    for position, _ in groupby(heapq.merge(*sources, reverse=True)):
        if since and position.timestamp < since:
            return
        if not (until and position.timestamp >= until) and not (after and position[:2] >= after[:2]):
            yield position
