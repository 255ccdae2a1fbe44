"""What evaluating a metric gives."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from django.db import models

from errors.logs.rollups import Bars
from errors.reporting.metrics.selection import Failure

DIMENSIONS = Failure._fields


class Unit(models.TextChoices):
    PERCENT = "percent"
    PER_THOUSAND = "per_1000_attempts"
    FAILURES = "failures"
    OPERATIONS = "operations"
    MONEY = "money"
    SECONDS = "seconds"


@dataclass(frozen=True, kw_only=True)
class Reading:
    # None when it is not known. `notes` then says why.
    value: float | None
    unit: Unit
    bars: Bars
    # What the value was worked out from, by name.
    figures: Mapping[str, float | None] = field(default_factory=dict)
    # One for each bar, in `chart_unit`.
    chart: list[float | None]
    # Differs from `unit` when a rate is unknown and the chart shows the count instead.
    chart_unit: Unit
    # How much of the figure named `split_by` each kind of failure has.
    amounts: Mapping[Failure, int] = field(default_factory=dict)
    split_by: str = ""
    notes: list[str] = field(default_factory=list)

    def breakdown(self, dimension: str) -> list[tuple[str, int]]:
        """Largest first."""
        sums: Counter[str] = Counter()
        for failure, amount in self.amounts.items():
            sums[getattr(failure, dimension)] += amount
        return sorted((+sums).items(), key=lambda item: (-item[1], item[0]))


def bar_starts(bars: Bars) -> list[datetime]:
    return [bars.start + bars.step * index for index in range(len(bars))]


def summed(amounts: Iterable[tuple[int, int]], failures: Mapping[int, Failure]) -> Counter[Failure]:
    """Sums (key, amount) pairs by the failure that each key stands for."""
    sums: Counter[Failure] = Counter()
    for key, amount in amounts:
        sums[failures[key]] += amount
    return sums
