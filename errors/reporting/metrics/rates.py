"""Failures set against attempts: success rates, failure rates and counts."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from errors.base.core.sql import id_array, run_sql
from errors.logs.rollups import Bars, covering
from errors.reporting.metrics.attempts import series_id
from errors.reporting.metrics.models import AttemptRollup
from errors.reporting.metrics.readings import Reading, Unit, bar_starts
from errors.reporting.metrics.selection import Failure, Selection
from errors.reporting.metrics.standard import MetricKind


class FailureCounts(NamedTuple):
    logs: int = 0
    # Those on a route and in an hour that have attempts, and how many of them were recovered.
    matched: int = 0
    recovered: int = 0


def rates(selections: Sequence[Selection], bars: Bars) -> list[Reading]:
    application_id = selections[0].metric.application_id
    series_ids = [selection.attempt_series() for selection in selections]
    rows = AttemptRollup.objects.filter(application_id=application_id, series__in=set().union(*series_ids))
    attempts = bars.sums(rows, "attempts", by="series")
    return [
        _rate(selection, bars, {series: attempts[series] for series in ids if series in attempts}, *counted)
        for selection, ids, counted in zip(
            selections, series_ids, _failure_counts(selections, bars), strict=True
        )
    ]


def _rate(
    selection: Selection,
    bars: Bars,
    attempts_by_series: dict[int, list[int]],
    by_bar: list[FailureCounts],
    by_failure: dict[Failure, FailureCounts],
) -> Reading:
    metric = selection.metric
    attempts = Counter({series: sum(counts) for series, counts in attempts_by_series.items()})
    if not attempts:
        return _count_only(selection, bars, by_bar, by_failure)

    failed: Counter[int] = Counter()
    unrecovered: Counter[int] = Counter()
    for failure, counted in by_failure.items():
        attempt_series = series_id(metric.application_id, failure.service_name, failure.route)
        failed[attempt_series] += counted.matched
        unrecovered[attempt_series] += counted.matched - counted.recovered
    # An attempt fails once at most, however many logs it leaves.
    lost, still_lost = (failed & attempts).total(), (unrecovered & attempts).total()
    unmatched = sum(counted.logs - counted.matched for counted in by_failure.values())
    figures: dict[str, float | None] = {"attempts": attempts.total(), "failures": lost}
    is_count = metric.kind == MetricKind.COUNT
    if is_count:
        figures["all_failures"] = sum(counted.logs for counted in by_failure.values())
    else:
        figures["recovered"] = lost - still_lost
        figures["value_with_recovered"] = _share(metric.kind, still_lost, attempts.total())
    figures["failures_without_attempts"] = unmatched
    attempts_by_bar = map(sum, zip(*attempts_by_series.values(), strict=True))
    unit = Unit.PER_THOUSAND if is_count else Unit.PERCENT
    return Reading(
        value=_share(metric.kind, lost, attempts.total()),
        unit=unit,
        bars=bars,
        figures=figures,
        chart=[
            _share(metric.kind, bar.matched, total)
            for bar, total in zip(by_bar, attempts_by_bar, strict=True)
        ],
        chart_unit=unit,
        amounts={
            failure: counted.logs if is_count else counted.matched for failure, counted in by_failure.items()
        },
        split_by="all_failures" if is_count else "failures",
        notes=_caveats(unmatched=unmatched, excess=failed.total() - lost),
    )


def _share(kind: str, failures: int, attempts: int) -> float | None:
    if not attempts:
        return None
    failures = min(failures, attempts)
    if kind == MetricKind.SUCCESS:
        return 100 * (attempts - failures) / attempts
    return (1000 if kind == MetricKind.COUNT else 100) * failures / attempts


def _count_only(
    selection: Selection, bars: Bars, by_bar: list[FailureCounts], by_failure: dict[Failure, FailureCounts]
) -> Reading:
    logs = sum(bar.logs for bar in by_bar)
    is_count = selection.metric.kind == MetricKind.COUNT
    return Reading(
        value=logs if is_count else None,
        unit=Unit.FAILURES if is_count else Unit.PERCENT,
        bars=bars,
        figures={"attempts": None, "failures": logs},
        chart=[bar.logs for bar in by_bar],
        chart_unit=Unit.FAILURES,
        amounts={failure: counted.logs for failure, counted in by_failure.items()},
        split_by="failures",
        notes=[_("No service reported attempts on these routes in this period, so only the count is known.")],
    )


def _caveats(*, unmatched: int, excess: int) -> list[str]:
    notes = []
    if unmatched:
        left_out = _(
            "Failures left out, because no attempts were reported for their route and hour: %(count)s."
        )
        notes.append(left_out % {"count": unmatched})
    if excess:
        too_many = _("Failures left out, because their route has more of them than attempts: %(count)s.")
        notes.append(too_many % {"count": excess})
    return notes


def _failure_counts(
    selections: Sequence[Selection], bars: Bars
) -> list[tuple[list[FailureCounts], dict[Failure, FailureCounts]]]:
    """Counts each metric's failures by bar and by kind of failure, in one pass over the roll-ups."""
    application_id = selections[0].metric.application_id
    found = [selection.active_failures for selection in selections]
    every = {series: failure for failures in found for series, failure in failures.items()}
    numbers = {failure: number for number, failure in enumerate(set(every.values()))}
    attempt_series = {each: series_id(application_id, each.service_name, each.route) for each in numbers}
    window: Any = covering(bars.since, bars.until, step=bars.step)
    pieces = [piece for child in window.children if "bucket__lt" in (piece := dict(child.children))]
    parameters = {
        "application": application_id,
        "spans": [piece["span_seconds"] for piece in pieces],
        "starts": [piece["bucket__gte"] for piece in pieces],
        "ends": [piece["bucket__lt"] for piece in pieces],
        "step": bars.step,
        "series": id_array(every),
        "failures": id_array(numbers[failure] for failure in every.values()),
        "attempt_series": id_array(attempt_series[failure] for failure in every.values()),
        "metrics": id_array(metric for metric, failures in enumerate(found) for _series in failures),
        "metric_series": id_array(series for failures in found for series in failures),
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
