"""What evaluating a metric gives."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum

from django.db import models
from django.utils.translation import pgettext_lazy

from errors.logs.rollups import Bars
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.selection import Failure
from errors.reporting.metrics.standard import MetricKind

DIMENSIONS = Failure._fields


class Unit(models.TextChoices):
    PERCENT = "percent", pgettext_lazy("unit", "per cent")
    PER_THOUSAND = "per_1000_attempts", pgettext_lazy("unit", "per 1,000 attempts")
    FAILURES = "failures", pgettext_lazy("unit", "failures")
    OPERATIONS = "operations", pgettext_lazy("unit", "operations")
    MONEY = "money", pgettext_lazy("unit", "money")
    SECONDS = "seconds", pgettext_lazy("unit", "seconds")


class Detail(IntEnum):
    """How much of a reading is wanted. The rest may be missing from it, which saves queries."""

    VALUE = 1
    # With the chart, and the figures of failures and attempts.
    CARD = 2
    FULL = 3


# The figure that gives a reading in its second unit.
_SECOND_FIGURES: dict[str, str] = {Unit.PER_THOUSAND: "per_1000_attempts", Unit.OPERATIONS: "operations_lost"}


def units_of(metric: Metric) -> list[Unit]:
    """What it can be read in. Its value is in the first. They follow its settings alone, never its data."""
    match metric.kind:
        case MetricKind.COUNT:
            return [Unit.FAILURES, Unit.PER_THOUSAND]
        case MetricKind.COST:
            return [Unit.OPERATIONS] if metric.cost_per_operation is None else [Unit.MONEY, Unit.OPERATIONS]
        case MetricKind.SUCCESS | MetricKind.RATE:
            return [Unit.PERCENT]
    return [Unit.SECONDS]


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

    def value_in(self, unit: str) -> float | None:
        return self.value if unit == self.unit else self.figures.get(_SECOND_FIGURES.get(unit, ""))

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
