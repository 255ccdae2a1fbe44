"""A metric's value over a period."""

from collections.abc import Callable
from datetime import datetime

from django.utils.translation import gettext as _

from errors.insights import costs, delays, rates
from errors.insights.models import Metric
from errors.insights.readings import Reading, Unit
from errors.insights.selection import Selection
from errors.insights.standard import MetricKind
from errors.logs.rollups import MINUTE, Bars, ceiling_to, floor_to

_READERS: dict[str, Callable[[Selection, Bars], Reading]] = {
    MetricKind.SUCCESS: rates.rate,
    MetricKind.RATE: rates.rate,
    MetricKind.COUNT: rates.rate,
    MetricKind.COST: costs.cost,
    MetricKind.DELAY: delays.recovery_delay,
    MetricKind.RESOLUTION: delays.resolution_delay,
}


def evaluate(metric: Metric, since: datetime, until: datetime) -> Reading:
    """The period widens to whole minutes. `.value` is in `.unit`, and None when it is not known."""
    return read(Selection(metric), floor_to(since, MINUTE), ceiling_to(until, MINUTE), most_bars=1)


def read(selection: Selection, since: datetime, until: datetime, *, most_bars: int) -> Reading:
    """The same over whole minutes, with a chart. More bars read more rows, and leave the value as it is."""
    bars = Bars.over(since, until, at_most=most_bars)
    if selection.is_empty:
        note = _("No published code is linked to this metric, and it names no codes or statuses itself.")
        return Reading(
            value=None,
            unit=Unit.FAILURES,
            bars=bars,
            chart=[None] * len(bars),
            chart_unit=Unit.FAILURES,
            notes=[note],
        )
    return _READERS[selection.metric.kind](selection, bars)
