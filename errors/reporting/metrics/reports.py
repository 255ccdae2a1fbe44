"""A metric over a period, beside the period before. The pages, the API and the CSV all show this."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core import spreadsheets
from errors.base.core.times import format_time
from errors.logs.environments import EnvironmentFilter
from errors.logs.rollups import HOUR
from errors.reporting.metrics.evaluation import read
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.periods import Period
from errors.reporting.metrics.readings import DIMENSIONS, Detail, Reading, Unit, bar_starts
from errors.reporting.metrics.selection import Candidates, Selection
from errors.reporting.metrics.wording import FIGURES


@dataclass(frozen=True)
class Report:
    selection: Selection
    period: Period
    reading: Reading
    # None when it is unknown.
    previous_value: float | None

    @property
    def metric(self) -> Metric:
        return self.selection.metric

    @property
    def environment(self) -> EnvironmentFilter:
        return self.selection.candidates.environment

    @property
    def change(self) -> float | None:
        if self.reading.value is None or self.previous_value is None:
            return None
        return self.reading.value - self.previous_value


def report_on(actor: Actor, slug: str, period: Period, environment: EnvironmentFilter) -> Report:
    actor.require(Metric.access.view)
    metric = actor.get(Metric.objects.select_related("application"), slug=slug)
    return _reports(actor, [metric], period, environment, Detail.FULL)[0]


def all_reports(actor: Actor, period: Period, environment: EnvironmentFilter) -> list[Report]:
    """Each has only what its card shows."""
    actor.require(Metric.access.view)
    return _reports(actor, actor.application.metrics.all(), period, environment, Detail.CARD)


def _reports(
    actor: Actor, metrics: Iterable[Metric], period: Period, environment: EnvironmentFilter, detail: Detail
) -> list[Report]:
    before = period.previous()
    candidates = Candidates(actor.application.pk, (before or period).since, period.until, environment)
    selections = [Selection(metric, candidates) for metric in metrics]
    max_bars = period.max_bars(hourly_above=(12 if detail == Detail.FULL else 3) * HOUR)
    readings = read(selections, period.since, period.until, max_bars=max_bars, detail=detail)
    known = [selection for selection in selections if readings[selection].value is not None]
    earlier = read(known, before.since, before.until, max_bars=1, detail=Detail.VALUE) if before else {}
    reports = []
    for selection in selections:
        reading, previous = readings[selection], earlier.get(selection)
        if period.may_have_expired:
            reading.notes.append(_("The period starts before the oldest counts that are kept."))
        if unknown := [code for code in selection.codes if code not in candidates.codes]:
            reading.notes.append(_("Not in the published registry: %(list)s.") % {"list": ", ".join(unknown)})
        reports.append(Report(selection, period, reading, previous.value if previous else None))
    return reports


def export(actor: Actor, slug: str, period: Period, environment: EnvironmentFilter) -> HttpResponse:
    """One table: the totals, the chart's bars, then each breakdown."""
    report = report_on(actor, slug, period, environment)
    audit(actor, "metric.export", slug, after={"since": period.since, "until": period.until})
    chunks = spreadsheets.csv_chunks(("section", "name", "since", "until", "value", "unit"), _rows(report))
    disposition = content_disposition_header(True, f"{slug}-{period.since:%Y%m%d}-{period.until:%Y%m%d}.csv")
    return HttpResponse(chunks, spreadsheets.CONTENT_TYPE, headers={"Content-Disposition": disposition})


def _rows(report: Report) -> Iterator[tuple[object, ...]]:
    reading, period = report.reading, report.period
    whole = format_time(period.since), format_time(period.until)

    def cells(value: float | None, name: str | None) -> tuple[object, str]:
        if name == Unit.MONEY:
            return None if value is None else Decimal(f"{value:.2f}"), report.metric.currency
        return value, str(name or "count")

    yield "total", "value", *whole, *cells(reading.value, reading.unit)
    if before := period.previous():
        yield (
            "previous",
            "value",
            format_time(before.since),
            whole[0],
            *cells(report.previous_value, reading.unit),
        )
    for name, figure in reading.figures.items():
        yield "total", name, *whole, *cells(figure, FIGURES[name][1])
    for start, value in zip(bar_starts(reading.bars), reading.chart, strict=True):
        ends = max(start, period.since), min(start + reading.bars.step, period.until)
        yield "bar", "value", *map(format_time, ends), *cells(value, reading.chart_unit)
    for dimension in DIMENSIONS:
        for name, amount in reading.breakdown(dimension):
            yield dimension, name, *whole, amount, reading.split_by
