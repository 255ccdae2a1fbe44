"""A metric's value over a period."""

from collections.abc import Callable, Sequence
from datetime import datetime

from django.utils.translation import gettext as _

from errors.logs.environments import ALL, EnvironmentFilter
from errors.logs.rollups import MINUTE, Bars, ceiling_to, floor_to
from errors.reporting.metrics import costs, delays, rates
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.readings import Detail, Reading, Unit, units_of
from errors.reporting.metrics.selection import Candidates, Selection
from errors.reporting.metrics.standard import MetricKind

Reader = Callable[[Sequence[Selection], Bars, Detail], list[Reading]]

_READERS: dict[tuple[str, ...], Reader] = {
    (MetricKind.SUCCESS, MetricKind.RATE, MetricKind.COUNT): rates.rates,
    (MetricKind.COST,): costs.costs,
    (MetricKind.DELAY,): delays.recovery_delays,
    (MetricKind.RESOLUTION,): delays.resolution_delays,
}


def evaluate(
    metric: Metric, since: datetime, until: datetime, environment: EnvironmentFilter = ALL
) -> Reading:
    """Reads one metric. The period is widened to whole minutes."""
    selection = Selection(metric, Candidates(metric.application_id, since, until, environment))
    return read([selection], floor_to(since, MINUTE), ceiling_to(until, MINUTE), max_bars=1)[selection]


def read(
    selections: Sequence[Selection],
    since: datetime,
    until: datetime,
    *,
    max_bars: int,
    detail: Detail = Detail.FULL,
) -> dict[Selection, Reading]:
    """Reads several metrics of one application, with charts, in shared queries. Give whole minutes.

    More bars read more rows, and leave the value as it is.
    """
    bars = Bars.over(since, until, at_most=max_bars)
    readings = {selection: _nothing(selection.metric, bars) for selection in selections if selection.is_empty}
    for kinds, reader in _READERS.items():
        if alike := [each for each in selections if each.metric.kind in kinds and not each.is_empty]:
            readings |= dict(zip(alike, reader(alike, bars, detail), strict=True))
    return readings


def _nothing(metric: Metric, bars: Bars) -> Reading:
    return Reading(
        value=None,
        unit=units_of(metric)[0],
        bars=bars,
        chart=[None] * len(bars),
        chart_unit=Unit.FAILURES,
        notes=[_("No published code is linked to this metric, and it names no codes or statuses itself.")],
    )
