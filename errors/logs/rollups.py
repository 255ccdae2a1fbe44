"""Reads the roll-ups: exact to the minute, from a few rows per series whatever the window."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django.db.models import DateTimeField, F, Func, Q, QuerySet, Sum, Value

from errors.base.core.times import EPOCH
from errors.base.web.charts import Chart, Series

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
SPANS = (DAY, HOUR, MINUTE)
SPAN_SECONDS = [int(span.total_seconds()) for span in SPANS]
_STEPS = [
    *(MINUTE * count for count in (1, 2, 5, 10, 15, 30)),
    *(HOUR * count for count in (1, 2, 3, 6, 12)),
    *(DAY * count for count in (1, 2, 7, 30, 365)),
]


def floor_to(moment: datetime, step: timedelta) -> datetime:
    return moment - (moment - EPOCH) % step


def ceiling_to(moment: datetime, step: timedelta) -> datetime:
    return moment + (EPOCH - moment) % step


def covering(since: datetime | None = None, until: datetime | None = None, *, step: timedelta = DAY) -> Q:
    """Rows that count each log of the window once: days where they fit, then hours, then minutes.

    The window widens to whole minutes. No row is longer than `step`.
    """
    since = floor_to(since or EPOCH, MINUTE)
    until = ceiling_to(until, MINUTE) if until else EPOCH + 1000 * 365 * DAY
    pieces = _pieces(since, until, [span for span in SPANS if span <= step])
    return Q(*pieces, Q(span_seconds__in=[]), _connector=Q.OR)


def _pieces(since: datetime, until: datetime, spans: list[timedelta]) -> Iterator[Q]:
    if since >= until:
        return
    span, *finer = spans
    start, end = ceiling_to(since, span), floor_to(until, span)
    if start >= end:
        yield from _pieces(since, until, finer)
        return
    yield Q(span_seconds=int(span.total_seconds()), bucket__gte=start, bucket__lt=end)
    yield from _pieces(since, start, finer)
    yield from _pieces(end, until, finer)


@dataclass(frozen=True)
class Bars:
    """A window cut into round steps, for a chart. Steps are aligned to UTC."""

    since: datetime
    until: datetime
    step: timedelta

    @classmethod
    def over(cls, since: datetime, until: datetime, *, at_most: int = 60) -> "Bars":
        fitting = (step for step in _STEPS if (until - since) / step <= at_most)
        return cls(
            since, until, next(fitting, None) or _STEPS[-1] * ((until - since) // _STEPS[-1] // at_most + 1)
        )

    @cached_property
    def start(self) -> datetime:
        return floor_to(self.since, self.step)

    def __len__(self) -> int:
        return max((ceiling_to(self.until, self.step) - self.start) // self.step, 0)

    def chart(self, series: Sequence[Series], unit: str = "", *, is_money: bool = False) -> Chart:
        return Chart(self.start, self.step, series, unit, is_money, (self.since, self.until))

    def start_of(self, column: str) -> Func:
        """In SQL, the start of the bar that a time falls in."""
        return Func(
            Value(self.step), F(column), Value(EPOCH), function="date_bin", output_field=DateTimeField()
        )

    def sums(self, rows: QuerySet, column: str = "logs", *, by: str) -> dict[Any, list[int]]:
        """Each bar's sum for each value of `by`, from any table with `span_seconds` and `bucket`."""
        inside, bar = rows.filter(covering(self.since, self.until, step=self.step)), self.start_of("bucket")
        found: dict[Any, list[int]] = defaultdict(lambda: [0] * len(self))
        for key, start, total in inside.annotate(bar=bar).values_list(by, "bar").annotate(total=Sum(column)):
            found[key][(start - self.start) // self.step] = int(total)
        return dict(found)
