"""What lost operations cost. A phone's retries are one operation, counted where it first failed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from errors.logs.models import RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import Bars, covering
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.readings import Detail, Reading, bar_starts, summed, units_of
from errors.reporting.metrics.selection import Failure, Selection

_LOST = ~Q(state=RecoveryState.RECOVERED)


class _Counts(NamedTuple):
    """Each maps a series id to its count."""

    logs: dict[int, int]
    # The logs that have joined an operation, the operations, and those of them that are not recovered.
    assigned: dict[int, int]
    failed: dict[int, int]
    lost: dict[int, int]


def costs(selections: Sequence[Selection], bars: Bars, detail: Detail) -> list[Reading]:
    found = [selection.active_failures for selection in selections]
    chosen = Q(series__among=set().union(*found), application_id=selections[0].metric.application_id)
    rows = RecoveryRollup.objects.filter(_LOST, chosen, covering(bars.since, bars.until, step=bars.step))
    sums = {
        f"lost{index}": Sum("operations", filter=Q(series__among=set(failures)), default=0)
        for index, failures in enumerate(found)
    }
    by_bar = {start: lost for start, *lost in rows.values_list(bars.start_of("bucket")).annotate(**sums)}
    counts = _counts(chosen & covering(bars.since, bars.until)) if detail == Detail.FULL else None
    readings = []
    for index, (selection, failures) in enumerate(zip(selections, found, strict=True)):
        lost = [int(by_bar[start][index]) if start in by_bar else 0 for start in bar_starts(bars)]
        reading = _cost(selection.metric, bars, lost)
        readings.append(_explained(reading, selection.metric, failures, counts) if counts else reading)
    return readings


def _counts(chosen: Q) -> _Counts:
    rows = RecoveryRollup.objects.filter(chosen).values_list("series")
    sums = rows.annotate(Sum("logs"), Sum("operations"), lost=Sum("operations", filter=_LOST, default=0))
    return _Counts(
        dict(Rollup.objects.filter(chosen).values_list("series").annotate(Sum("logs"))),
        *({row[0]: row[column] for row in sums} for column in (1, 2, 3)),
    )


def _cost(metric: Metric, bars: Bars, lost_by_bar: list[int]) -> Reading:
    unit, is_unpriced = units_of(metric)[0], metric.cost_per_operation is None
    return Reading(
        value=_priced(metric, sum(lost_by_bar)),
        unit=unit,
        bars=bars,
        chart=[_priced(metric, operations) for operations in lost_by_bar],
        chart_unit=unit,
        notes=[_("No cost per operation is set, so this shows operations.")] if is_unpriced else [],
    )


def _explained(reading: Reading, metric: Metric, failures: dict[int, Failure], counts: _Counts) -> Reading:
    logs, assigned, failed, lost = (sum(column.get(series, 0) for series in failures) for column in counts)
    figures: dict[str, float | None] = {
        "operations_failed": failed,
        "operations_recovered": failed - lost,
        "operations_lost": lost,
    }
    if metric.cost_per_operation is not None:
        figures["money_recovered"] = _priced(metric, failed - lost)
    unsorted = _("Logs not yet sorted into operations, and so not counted: %(count)s.")
    return replace(
        reading,
        figures=figures,
        amounts=summed((each for each in counts.lost.items() if each[0] in failures), failures),
        split_by="operations_lost",
        notes=reading.notes + [unsorted % {"count": logs - assigned}] * (logs > assigned),
    )


def _priced(metric: Metric, operations: int) -> float:
    price = metric.cost_per_operation
    return operations if price is None else float(operations * price)
