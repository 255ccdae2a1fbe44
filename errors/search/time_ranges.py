"""Finds the time ranges in which some series have logs, so that each gets the query plan that suits it.

An incident's logs are packed into a few hours, and PostgreSQL cannot know which. The roll-ups do: they change
in the logs' own transaction, and are kept at least as long.
"""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Q, QuerySet, Sum

from errors.base.core.times import EPOCH
from errors.base.web.paging import MICROSECOND
from errors.base.web.periods import LATEST
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.rollups import DAY, HOUR, floor_to
from errors.search.positions import Position
from errors.search.selection import Selection

# So many logs are found by series and sorted in a few milliseconds.
FEW = 500


class TimeRange(NamedTuple):
    start: datetime
    end: datetime
    has_few: bool

    def test(self) -> Q:
        return Q(
            timestamp__gte=self.start, timestamp__lt=self.end, received_at__gte=self.start - MAX_CLOCK_LEAD
        )


def time_ranges(rollups: QuerySet, selection: Selection, after: Position | None) -> Iterator[TimeRange]:
    """Newest first, from any table of roll-ups."""
    end = min(selection.until or LATEST, after.timestamp + MICROSECOND if after else LATEST)
    own = rollups.filter(selection.in_series(), application=selection.application, logs__gt=0)
    return _within(own, selection.since or EPOCH, end, (DAY, HOUR))


def _within(
    rollups: QuerySet, start: datetime, end: datetime, spans: Sequence[timedelta]
) -> Iterator[TimeRange]:
    span, *finer = spans
    inside = rollups.filter(
        span_seconds=span.total_seconds(), bucket__gte=floor_to(start, span), bucket__lt=end
    )
    merged: TimeRange | None = None
    merged_logs = 0
    for bucket, logs in inside.values_list("bucket").annotate(total=Sum("logs")).order_by("-bucket"):
        own = TimeRange(max(start, bucket), min(end, bucket + span), logs <= FEW)
        if merged and merged_logs + logs > FEW:
            yield merged
            merged, merged_logs = None, 0
        if own.has_few:
            merged, merged_logs = own._replace(end=(merged or own).end), merged_logs + logs
        elif finer:
            yield from _within(rollups, own.start, own.end, finer)
        else:
            yield own
    if merged:
        yield merged
