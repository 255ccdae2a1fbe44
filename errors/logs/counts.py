"""Counts server or mobile logs for a page: by facet, over time, and those that arrived late."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from django.db.models import QuerySet
from django.utils import timezone
from rest_framework import serializers

from errors.base.web.periods import Window
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.rollups import MINUTE, Bars, ceiling_to, floor_to

# Few enough that a day is drawn from hourly roll-ups and a month from daily ones.
MAX_BARS = 46
MAX_SHARES = 6
MAX_LATE_COUNTED = 1000

Key = TypeVar("Key")


class Share(NamedTuple):
    """One value of a facet, for `logs/shares.html`."""

    value: str
    logs: int
    percent: int


class ShareSerializer(serializers.Serializer):
    value = serializers.CharField()
    logs = serializers.IntegerField()
    percent = serializers.IntegerField()


def largest_shares(
    counts: Iterable[tuple[str, int]], total: int, limit: int | None = MAX_SHARES
) -> list[Share]:
    largest = sorted((pair for pair in counts if pair[1] > 0), key=lambda pair: (-pair[1], pair[0]))
    return [Share(value, int(logs), round(100 * logs / max(total, logs))) for value, logs in largest[:limit]]


def bars_of(window: Window) -> Bars:
    """Whole minutes, as roll-ups count. One that ends now goes on a little, for clocks that run ahead."""
    until = window.until + MAX_CLOCK_LEAD if window.ends_now else window.until
    return Bars.over(floor_to(window.since, MINUTE), ceiling_to(until, MINUTE), at_most=MAX_BARS)


@dataclass
class Counts:
    """Filled from roll-ups where they can answer the filter, and otherwise from the newest matches."""

    bars: Bars
    total: int = 0
    # The logs with each value of each facet.
    tallies: defaultdict[str, Counter[Any]] = field(default_factory=lambda: defaultdict(Counter))
    # Each bar's logs, for each series of the chart.
    over_time: dict[str, list[int]] = field(default_factory=dict)
    # When only the newest matches were counted, the time that they reach back to. There may be many more.
    sampled_since: datetime | None = None

    def tally(self, facets: Mapping[str, object], logs: int = 1) -> None:
        for facet, value in facets.items():
            self.tallies[facet][value] += logs

    def plot_log(self, series: str, timestamp: datetime) -> None:
        bar = min((timestamp - self.bars.start) // self.bars.step, len(self.bars) - 1)
        self.over_time.setdefault(series, [0] * len(self.bars))[bar] += 1

    def plot_rollups(self, rows: QuerySet, *, by: str, sign: int = 1) -> None:
        for series, values in self.bars.sums(rows, by=by).items():
            before = self.over_time.get(series, [0] * len(values))
            self.over_time[series] = [old + sign * new for old, new in zip(before, values, strict=True)]

    def shares(self, facet: str, limit: int | None = MAX_SHARES) -> list[Share]:
        return largest_shares(self.tallies[facet].items(), self.total, limit)

    def over_time_by(self, key: Callable[[str], Key]) -> dict[Key, list[int]]:
        """Adds up the series that have the same key."""
        members = defaultdict(list)
        for series, values in sorted(self.over_time.items()):
            members[key(series)].append(values)
        return {name: list(map(sum, zip(*rows, strict=True))) for name, rows in members.items()}


class LateArrivals(NamedTuple):
    """For `logs/late.html`."""

    # Up to MAX_LATE_COUNTED.
    logs: int
    # The filter that lists them.
    parameters: dict[str, str]

    @property
    def is_capped(self) -> bool:
        return self.logs == MAX_LATE_COUNTED


def count_late(
    parameters: Mapping[str, str], since: datetime | None, find: Callable[[dict[str, str]], QuerySet]
) -> LateArrivals | None:
    """A log is late if it was received today, but dated before today and before the window's `since`.

    Nobody would see it otherwise. `find` gives the logs that match a filter's parameters.
    """
    today = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    late = {name: value for name, value in parameters.items() if name not in ("since", "period", "cursor")}
    late |= {"received_since": today.isoformat(), "until": min(today, since or today).isoformat()}
    logs = find(late)[:MAX_LATE_COUNTED].count()
    return LateArrivals(logs, late) if logs else None
