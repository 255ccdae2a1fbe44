"""Times to recovery and to resolution. Each counts in the period in which it ended, however long it took."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from django.db.models import (
    Aggregate,
    Avg,
    BigIntegerField,
    Count,
    F,
    FloatField,
    Func,
    Q,
    QuerySet,
    Sum,
)
from django.db.models.functions import Coalesce
from django.utils.translation import gettext as _

from errors.console.groups.models import EventKind, GroupEvent
from errors.logs.models import LogRecovery, RecoveryRollup, RecoveryState
from errors.logs.rollups import Bars, covering
from errors.reporting.metrics.readings import Detail, Reading, Unit, bar_starts, summed
from errors.reporting.metrics.selection import Failure, Selection


class Percentile(Aggregate):
    template = "percentile_cont(%(share)s) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


class Durations(NamedTuple):
    # In seconds: mean, median and p95.
    averages: dict[str, float | None]
    chart: list[float | None]
    # How many ended, by kind of failure.
    amounts: Counter[Failure]


def recovery_delays(selections: Sequence[Selection], bars: Bars, detail: Detail) -> list[Reading]:
    found = [selection.failures_among(selection.candidates.series) for selection in selections]
    chosen = Q(series__among=set().union(*found), application_id=selections[0].metric.application_id)
    recovered = LogRecovery.objects.filter(chosen, is_first=True, state=RecoveryState.RECOVERED)
    rows = _ended_during(bars, recovered, start="timestamp", end="settled_at")
    unsettled = RecoveryRollup.objects.filter(
        covering(until=bars.until), chosen, state__in=[RecoveryState.UNRECOVERED, RecoveryState.IN_DOUBT]
    )
    is_full = detail == Detail.FULL
    waiting = dict(unsettled.values_list("series").annotate(Sum("operations"))) if is_full else {}
    return [
        Reading(
            value=durations.averages["median"],
            unit=Unit.SECONDS,
            bars=bars,
            figures={
                **durations.averages,
                "operations_recovered": durations.amounts.total(),
                "operations_waiting": sum(waiting.get(series, 0) for series in failures),
            }
            if is_full
            else {},
            chart=durations.chart,
            chart_unit=Unit.SECONDS,
            amounts=durations.amounts,
            split_by="operations_recovered",
            notes=[]
            if durations.averages["mean"] is not None
            else [_("Nothing was recovered in this period.")],
        )
        for failures, durations in zip(
            found, _durations(rows, "series", found, bars, detail, charted="median"), strict=True
        )
    ]


def resolution_delays(selections: Sequence[Selection], bars: Bars, detail: Detail) -> list[Reading]:
    # A group may have many screens and routes. It is counted once, under one of its routes.
    found = [
        {
            key: failure._replace(screen="")
            for key, failure in each.failures_among(each.candidates.groups).items()
        }
        for each in selections
    ]
    shown_in = Coalesce("group__merged_into", "group", output_field=BigIntegerField())
    resolutions = GroupEvent.objects.annotate(shown_in=shown_in).filter(
        application_id=selections[0].metric.application_id,
        kind=EventKind.RESOLVED,
        opened_at__isnull=False,
        shown_in__among=set().union(*found),
    )
    rows = _ended_during(bars, resolutions, start="opened_at", end="at")
    return [
        Reading(
            value=durations.averages["mean"],
            unit=Unit.SECONDS,
            bars=bars,
            figures={**durations.averages, "resolutions": durations.amounts.total()}
            if detail == Detail.FULL
            else {},
            chart=durations.chart,
            chart_unit=Unit.SECONDS,
            amounts=durations.amounts,
            split_by="resolutions",
            notes=[]
            if durations.averages["mean"] is not None
            else [_("No group was resolved in this period.")],
        )
        for durations in _durations(rows, "shown_in", found, bars, detail, charted="mean")
    ]


def _ended_during(bars: Bars, rows: QuerySet, *, start: str, end: str) -> QuerySet:
    # A sender's clock may run a few minutes ahead of ours.
    template = "greatest(date_part('epoch', %(expressions)s), 0)"
    ended: QuerySet = rows.filter(**{f"{end}__gte": bars.since, f"{end}__lt": bars.until}).annotate(
        seconds=Func(F(end) - F(start), template=template, output_field=FloatField()),
        bar=bars.start_of(end),
    )
    return ended


def _durations(
    rows: QuerySet,
    column: str,
    found: Sequence[Mapping[int, Failure]],
    bars: Bars,
    detail: Detail,
    *,
    charted: str,
) -> Iterator[Durations]:
    """One for each metric's failures, which are keyed by `column`. All the metrics share three queries."""
    averages: dict[str, Aggregate] = {}
    for index, failures in enumerate(found):
        own = Q((f"{column}__among", list(failures))) if len(found) > 1 else None
        averages |= {
            f"median{index}": Percentile("seconds", share=0.5, filter=own),
            f"p95{index}": Percentile("seconds", share=0.95, filter=own),
            f"mean{index}": Avg("seconds", filter=own),
        }
    whole = rows.aggregate(**averages)
    charts = {name: average for name, average in averages.items() if name.startswith(charted)}
    bar_rows = rows.values_list("bar").annotate(**charts) if detail >= Detail.CARD else ()
    by_bar = {start: values for start, *values in bar_rows}
    ended = list(rows.values_list(column).annotate(Count(column))) if detail == Detail.FULL else []
    for index, failures in enumerate(found):
        yield Durations(
            {name: whole[f"{name}{index}"] for name in ("median", "p95", "mean")},
            [by_bar[start][index] if start in by_bar else None for start in bar_starts(bars)],
            summed(((key, count) for key, count in ended if key in failures), failures),
        )
