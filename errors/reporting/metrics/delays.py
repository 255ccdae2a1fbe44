"""Times to recovery and to resolution. Each counts in the period in which it ended, however long it took."""

from typing import NamedTuple

from django.db.models import (
    Aggregate,
    Avg,
    Count,
    DateTimeField,
    F,
    FloatField,
    Func,
    Q,
    QuerySet,
    Sum,
    Value,
)
from django.utils.translation import gettext as _

from errors.base.core.times import EPOCH
from errors.console.groups.models import EventKind, GroupEvent
from errors.logs.models import LogRecovery, RecoveryRollup, RecoveryState
from errors.logs.rollups import Bars, covering
from errors.reporting.metrics.readings import Reading, Unit, bar_starts, summed
from errors.reporting.metrics.selection import Selection


class Percentile(Aggregate):
    template = "percentile_cont(%(share)s) WITHIN GROUP (ORDER BY %(expressions)s)"
    output_field = FloatField()


class Durations(NamedTuple):
    ended: int
    # In seconds: mean, median and p95.
    averages: dict[str, float | None]
    chart: list[float | None]


def recovery_delay(selection: Selection, bars: Bars) -> Reading:
    failures = selection.failures_among(selection.candidates.series)
    chosen = Q(series__among=list(failures), application_id=selection.metric.application_id)
    recovered = LogRecovery.objects.filter(chosen, is_first=True, state=RecoveryState.RECOVERED)
    rows = _ended_during(bars, recovered, start="timestamp", end="settled_at")
    durations = _durations(rows, bars, charted="median")
    waiting = RecoveryRollup.objects.filter(
        covering(until=bars.until), chosen, state__in=[RecoveryState.UNRECOVERED, RecoveryState.IN_DOUBT]
    ).aggregate(all=Sum("operations", default=0))
    return Reading(
        value=durations.averages["median"],
        unit=Unit.SECONDS,
        bars=bars,
        figures={
            **durations.averages,
            "operations_recovered": durations.ended,
            "operations_waiting": waiting["all"],
        },
        chart=durations.chart,
        chart_unit=Unit.SECONDS,
        amounts=summed(rows.values_list("series").annotate(Count("series")), failures),
        split_by="operations_recovered",
        notes=[] if durations.ended else [_("Nothing was recovered in this period.")],
    )


def resolution_delay(selection: Selection, bars: Bars) -> Reading:
    # A group has one code, route and service, but any number of screens.
    found = selection.failures_among(selection.candidates.groups)
    groups = {key: each._replace(screen="") for key, each in found.items()}
    resolutions = GroupEvent.objects.filter(
        application_id=selection.metric.application_id,
        kind=EventKind.RESOLVED,
        opened_at__isnull=False,
        group__among=groups,
    )
    rows = _ended_during(bars, resolutions, start="opened_at", end="at")
    durations = _durations(rows, bars, charted="mean")
    return Reading(
        value=durations.averages["mean"],
        unit=Unit.SECONDS,
        bars=bars,
        figures={**durations.averages, "resolutions": durations.ended},
        chart=durations.chart,
        chart_unit=Unit.SECONDS,
        amounts=summed(rows.values_list("group").annotate(Count("group")), groups),
        split_by="resolutions",
        notes=[] if durations.ended else [_("No group was resolved in this period.")],
    )


def _ended_during(bars: Bars, rows: QuerySet, *, start: str, end: str) -> QuerySet:
    # A sender's clock may run a few minutes ahead of ours.
    template = "greatest(date_part('epoch', %(expressions)s), 0)"
    ended: QuerySet = rows.filter(**{f"{end}__gte": bars.since, f"{end}__lt": bars.until}).annotate(
        seconds=Func(F(end) - F(start), template=template, output_field=FloatField()),
        bar=Func(Value(bars.step), F(end), Value(EPOCH), function="date_bin", output_field=DateTimeField()),
    )
    return ended


def _durations(rows: QuerySet, bars: Bars, *, charted: str) -> Durations:
    averages = {
        "median": Percentile("seconds", share=0.5),
        "p95": Percentile("seconds", share=0.95),
        "mean": Avg("seconds"),
    }
    whole = rows.aggregate(ended=Count("*"), **averages)
    by_bar = dict(rows.values_list("bar").annotate(average=averages[charted]))
    return Durations(whole.pop("ended"), whole, [by_bar.get(start) for start in bar_starts(bars)])
