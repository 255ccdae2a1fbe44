"""What lost operations cost. A phone's retries are one operation, counted where it first failed."""

from collections.abc import Sequence
from typing import NamedTuple

from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from errors.logs.models import RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import Bars, covering
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.readings import Reading, summed, units_of
from errors.reporting.metrics.selection import Failure, Selection


class _Counts(NamedTuple):
    """Each maps a series id to its count."""

    logs: dict[int, int]
    # The logs that have joined an operation, and the operations.
    assigned: dict[int, int]
    failed: dict[int, int]
    lost_by_bar: dict[int, list[int]]


def costs(selections: Sequence[Selection], bars: Bars) -> list[Reading]:
    found = [selection.active_failures for selection in selections]
    chosen = Q(series__among=set().union(*found), application_id=selections[0].metric.application_id)
    window, rows = covering(bars.since, bars.until), RecoveryRollup.objects.filter(chosen)
    sums = list(rows.filter(window).values_list("series").annotate(Sum("logs"), Sum("operations")))
    counts = _Counts(
        dict(Rollup.objects.filter(chosen, window).values_list("series").annotate(Sum("logs"))),
        {series: assigned for series, assigned, _failed in sums},
        {series: failed for series, _assigned, failed in sums},
        bars.sums(rows.exclude(state=RecoveryState.RECOVERED), "operations", by="series"),
    )
    return [
        _cost(each.metric, bars, failures, counts) for each, failures in zip(selections, found, strict=True)
    ]


def _cost(metric: Metric, bars: Bars, failures: dict[int, Failure], counts: _Counts) -> Reading:
    logs, assigned, failed = (
        sum(column.get(series, 0) for series in failures)
        for column in (counts.logs, counts.assigned, counts.failed)
    )
    lost = {series: counts.lost_by_bar[series] for series in failures if series in counts.lost_by_bar}
    by_bar = list(map(sum, zip([0] * len(bars), *lost.values(), strict=True)))
    still_lost, waiting = sum(by_bar), logs - assigned

    price = metric.cost_per_operation
    unit = units_of(metric)[0]

    def priced(operations: int) -> float:
        return operations if price is None else float(operations * price)

    figures: dict[str, float | None] = {
        "operations_failed": failed,
        "operations_recovered": failed - still_lost,
        "operations_lost": still_lost,
    }
    notes = []
    if price is None:
        notes.append(_("No cost per operation is set, so this shows operations."))
    else:
        figures["money_recovered"] = priced(failed - still_lost)
    if waiting > 0:
        notes.append(
            _("Logs not yet sorted into operations, and so not counted: %(count)s.") % {"count": waiting}
        )
    return Reading(
        value=priced(still_lost),
        unit=unit,
        bars=bars,
        figures=figures,
        chart=[priced(operations) for operations in by_bar],
        chart_unit=unit,
        amounts=summed(((series, sum(each)) for series, each in lost.items()), failures),
        split_by="operations_lost",
        notes=notes,
    )
