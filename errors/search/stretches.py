"""Cuts time into stretches by how many logs some series have there, so that each is read the quick way.

An incident's logs are packed into a few hours, and PostgreSQL cannot know which. The roll-ups do. They only
guide: the stretches cover all time whatever the roll-ups say.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import chain

from django.db.models import Q, QuerySet, Sum

from errors.core.times import EPOCH
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.models import Rollup
from errors.logs.rollups import DAY, HOUR, floor_to
from errors.search.filters import LATEST
from errors.search.positions import MICROSECOND, Position, newest_first
from errors.search.selection import Selection

# So many logs are found by series and sorted in a few milliseconds.
FEW = 1000


def by_stretches(selection: Selection, after: Position | None, first_chunk: int) -> Iterator[Position]:
    since = selection.since or EPOCH
    end = min(selection.until or LATEST, after.timestamp + MICROSECOND if after else LATEST)
    rollups = Rollup.objects.filter(selection.in_series(), application=selection.application)
    for cut, few in chain(_cuts(rollups, since, end, (DAY, HOUR)), [(since, True)]):
        if (start := max(cut, since)) < end:
            inside = Q(timestamp__gte=start, timestamp__lt=end, received_at__gte=start - MAX_CLOCK_LEAD)
            yield from newest_first(selection.rows().filter(inside), after, first_chunk, few=few)
            end = start


def _cuts(
    rollups: QuerySet[Rollup], start: datetime, end: datetime, spans: Sequence[timedelta]
) -> Iterator[tuple[datetime, bool]]:
    """Where each stretch starts, newest first, and whether it has few logs."""
    span, *finer = spans
    inside = rollups.filter(
        span_seconds=span.total_seconds(), bucket__gte=floor_to(start, span), bucket__lt=end
    )
    gathered = 0
    for bucket, logs in inside.values_list("bucket").annotate(total=Sum("logs")).order_by("-bucket"):
        if logs <= FEW:
            if (gathered := gathered + logs) > FEW:
                gathered = 0
                yield bucket, True
            continue
        gathered = 0
        yield bucket + span, True
        if finer:
            yield from _cuts(rollups, max(start, bucket), min(end, bucket + span), finer)
        yield bucket, bool(finer)
