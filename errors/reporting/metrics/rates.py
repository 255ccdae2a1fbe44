"""Failures set against attempts: success rates, failure rates and counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from errors.base.core.sql import as_json, id_array, run_sql
from errors.logs.rollups import Bars, covering
from errors.reporting.metrics.attempts import series_id
from errors.reporting.metrics.models import AttemptRollup
from errors.reporting.metrics.readings import Detail, Reading, Unit, bar_starts, units_of
from errors.reporting.metrics.selection import Failure, Selection
from errors.reporting.metrics.standard import MetricKind


class FailureCounts(NamedTuple):
    logs: int = 0
    # Those on a route and in an hour that have attempts.
    matched: int = 0
    recovered: int = 0


def rates(selections: Sequence[Selection], bars: Bars, detail: Detail) -> list[Reading]:
    application_id = selections[0].metric.application_id
    chosen = [selection.attempt_series() for selection in selections]
    routes = {series: route for each in chosen for series, route in each.items()}
    rows = AttemptRollup.objects.filter(application_id=application_id, series__in=routes)
    attempts = bars.sums(rows, "attempts", by="series")
    return [
        _rate(
            selection, bars, detail, [(own[key], attempts[key]) for key in own if key in attempts], *counted
        )
        for selection, own, counted in zip(
            selections, chosen, _failure_counts(selections, bars, routes, detail), strict=True
        )
    ]


def _rate(
    selection: Selection,
    bars: Bars,
    detail: Detail,
    reported: list[tuple[int, list[int]]],
    by_bar: list[FailureCounts],
    by_failure: dict[Failure, FailureCounts],
) -> Reading:
    """`reported` has a route's id and its attempts by bar.

    No failure is left out. One that no reported attempt accounts for is taken as one more attempt.
    """
    metric, logs = selection.metric, sum(bar.logs for bar in by_bar)
    counted = Reading(
        value=logs if metric.kind == MetricKind.COUNT else None,
        unit=units_of(metric)[0],
        bars=bars,
        figures={"attempts": None, "failures": logs},
        chart=[bar.logs for bar in by_bar],
        chart_unit=Unit.FAILURES,
        amounts={failure: counts.logs for failure, counts in by_failure.items()},
        split_by="failures",
        notes=[_("No service reported attempts on these routes in this period, so only the count is known.")],
    )
    if not reported:
        return counted

    attempts: Counter[int] = Counter()
    for route, counts_by_bar in reported:
        attempts[route] += sum(counts_by_bar)
    matched: Counter[int] = Counter()
    for failure, counts in by_failure.items():
        matched[series_id(metric.application_id, failure.service_name, failure.route)] += counts.matched
    unreported = logs - (matched & attempts).total()
    total = attempts.total() + unreported
    figures: dict[str, float | None] = {
        "attempts": attempts.total(),
        "failures": logs,
        "failures_without_attempts": unreported,
    }
    caveat = _(
        "Failures with no attempt reported for their route and hour: %(count)s. "
        "Each is taken as one more attempt, so the true rate may be better."
    )
    counted = replace(counted, notes=[caveat % {"count": unreported}] if unreported else [])
    if metric.kind == MetricKind.COUNT:
        return replace(counted, figures=figures | {"per_1000_attempts": 1000 * logs / total})

    if detail == Detail.FULL:
        figures["recovered"] = recovered = sum(bar.recovered for bar in by_bar)
        figures["value_with_recovered"] = _percent(metric.kind, logs - recovered, total)
    attempts_by_bar = map(sum, zip(*(counts for _route, counts in reported), strict=True))
    chart = [
        _percent(metric.kind, bar.logs, max(tried, bar.matched) + bar.logs - bar.matched) if tried else None
        for bar, tried in zip(by_bar, attempts_by_bar, strict=True)
    ]
    value = _percent(metric.kind, logs, total)
    return replace(counted, value=value, figures=figures, chart=chart, chart_unit=Unit.PERCENT)


def _percent(kind: str, failures: int, attempts: int) -> float:
    return 100 * (attempts - failures if kind == MetricKind.SUCCESS else failures) / attempts


def _bundles(found: list[dict[int, Failure]]) -> dict[tuple[Failure, tuple[int, ...]], list[int]]:
    """The ids of series, by their failure and the metrics that count them. They are summed as one."""
    metrics: dict[tuple[int, Failure], list[int]] = defaultdict(list)
    for metric, failures in enumerate(found):
        for pair in failures.items():
            metrics[pair].append(metric)
    bundles = defaultdict(list)
    for (series, failure), counting in metrics.items():
        bundles[failure, tuple(counting)].append(series)
    return bundles


def _failure_counts(
    selections: Sequence[Selection], bars: Bars, routes: dict[int, int], detail: Detail
) -> list[tuple[list[FailureCounts], dict[Failure, FailureCounts]]]:
    """Counts each metric's failures by bar and by kind of failure, in one pass over the roll-ups."""
    application_id = selections[0].metric.application_id
    found = [selection.active_failures for selection in selections]
    bundles = _bundles(found)
    numbers = {failure: number for number, failure in enumerate({failure for failure, _metrics in bundles})}
    route_of = {each: series_id(application_id, each.service_name, each.route) for each in numbers}
    window: Any = covering(bars.since, bars.until, step=bars.step)
    pieces = [piece for child in window.children if "bucket__lt" in (piece := dict(child.children))]
    parameters = {
        "application": application_id,
        "spans": [piece["span_seconds"] for piece in pieces],
        "starts": [piece["bucket__gte"] for piece in pieces],
        "ends": [piece["bucket__lt"] for piece in pieces],
        "step": bars.step,
        "with_recovered": detail == Detail.FULL,
        "series": id_array(chain(*bundles.values())),
        "bundles": id_array(number for number, series in enumerate(bundles.values()) for _each in series),
        "routes": id_array(
            route_of[failure] for (failure, _metrics), series in bundles.items() for _each in series
        ),
        "attempt_series": id_array(routes),
        "attempt_routes": id_array(routes.values()),
        "counting": as_json(
            [
                {"bundle": number, "metric": metric, "failure": numbers[failure]}
                for number, (failure, metrics) in enumerate(bundles)
                for metric in metrics
            ]
        ),
    }
    with transaction.atomic():
        run_sql(__package__, "hash_joins_only")
        rows = run_sql(__package__, "failures_among_attempts", parameters)
        # Undoes SET LOCAL, which would otherwise last to the end of a caller's transaction.
        transaction.set_rollback(True)
    sums = {(metric, start, number): FailureCounts(*counts) for metric, start, number, *counts in rows}
    return [
        (
            [sums.get((metric, start, None), FailureCounts()) for start in bar_starts(bars)],
            {
                each: sums.get((metric, None, numbers[each]), FailureCounts())
                for each in set(failures.values())
            },
        )
        for metric, failures in enumerate(found)
    ]
