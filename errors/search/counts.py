"""How many logs match, split by facet and over time: from the roll-ups, or else from a sample."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import F, Min, Q, QuerySet, Sum
from django.utils import timezone

from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.counts import MAX_BARS, Counts, Share
from errors.logs.models import ErrorLog, LogSeries, RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import DAY, HOUR, MINUTE, Bars, ceiling_to, covering, floor_to
from errors.registry.taxonomy import Taxonomy
from errors.search.matching import Found, find
from errors.search.positions import at
from errors.search.selection import Selection, state_before_joining

SAMPLE_SIZE = 1000
# About 1,900 logs are checked in these.
SAMPLE_STEPS = 4
FACETS = ("replay_state", "error_code", "service_name", "endpoint", "domain", "layer", "environment")


@dataclass
class LogCounts(Counts):
    """Tallied by `series` and `replay_state`, and charted by code."""

    # The figures may be off: they are from a sample, or from roll-ups that cover more than the list.
    estimate: bool = False

    def facets(self, taxonomy: Taxonomy) -> dict[str, list[Share]]:
        """Each filter's values, commonest first. Logs without a value are left out."""
        by_series, counts = self.tallies["series"], Counts(self.bars, self.total)
        counts.tallies["replay_state"] = self.tallies["replay_state"]
        rows = LogSeries.objects.filter(id__any=list(by_series))
        for series in rows.values("id", "error_code", "service_name", "environment", endpoint=F("route")):
            values: dict[str, Any] = dict(series)
            logs = by_series[values.pop("id")]
            counts.tally(values, logs)
        for code, logs in counts.tallies["error_code"].items():
            digits = {"domain": taxonomy.domain(code), "layer": taxonomy.layer(code)}
            counts.tally({name: str(digit) for name, digit in digits.items() if digit is not None}, logs)
        return {name: [share for share in counts.shares(name, None) if share.value] for name in FACETS}


def count(selection: Selection, first_page: Found | None = None) -> LogCounts:
    """Pass the list's first page: if it reached the end of its search, no second search is needed."""
    if not (selection.texts or selection.row_test or selection.scan_test):
        return _from_rollups(selection)
    if first_page and (first_page.next is None or first_page.stopped_early):
        return _from_sample(selection, first_page)
    sample = find(selection, limit=SAMPLE_SIZE, max_steps=SAMPLE_STEPS)
    if first_page and len(first_page.positions) > len(sample.positions):
        sample = first_page
    return _from_sample(selection, sample)


def _bars(since: datetime | None, until: datetime | None, oldest: datetime | None) -> Bars:
    # A sender's clock may run a little ahead of ours.
    end = until or timezone.now() + MAX_CLOCK_LEAD
    bars = Bars.over(since or min(oldest or end, end - HOUR), end, at_most=MAX_BARS)
    # A whole last bar is read from a few coarse rows.
    return bars if until else replace(bars, until=ceiling_to(end, bars.step))


def _from_sample(selection: Selection, sample: Found) -> LogCounts:
    oldest = sample.positions[-1].timestamp if sample.positions else None
    bars = _bars(selection.since, selection.until, oldest)
    counts = LogCounts(
        bars, estimate=bool(sample.next), sampled_since=sample.next.timestamp if sample.next else None
    )
    rows = ErrorLog.objects.filter(at(sample.positions))
    for log in rows.values_list(
        "series_id", "error_code", "timestamp", "recovery__state", "no_replay", "work_state", named=True
    ):
        state = log.recovery__state or state_before_joining(log.no_replay, log.work_state)
        counts.total += 1
        counts.tally({"series": log.series_id, "replay_state": state})
        counts.plot_log(log.error_code, log.timestamp)
    return counts


def _from_rollups(selection: Selection) -> LogCounts:
    since, may_be_off = _countable_since(selection)
    counts = LogCounts(_bars(selection.since and since, selection.until, since), estimate=may_be_off)
    window, wanted = covering(since, selection.until), selection.states
    logs = Rollup.objects.filter(selection.in_series(), application=selection.application)
    joined = RecoveryRollup.objects.filter(selection.in_series(), application=selection.application)
    by_state = _sums(joined.filter(window), "state")
    if wanted is not None and RecoveryState.UNRECOVERED not in wanted:
        _add(counts, joined.filter(state__in=wanted), window, +1)
    else:
        _add(counts, logs, window, +1)
        # A log joins its operation moments after it arrives. Until then it counts as unrecovered.
        unjoined = max(counts.total - by_state.total(), 0)
        by_state[RecoveryState.UNRECOVERED.value] += unjoined
        if wanted is not None:
            _add(counts, joined.exclude(state__in=wanted), window, -1)
            counts.estimate |= unjoined > 0
    counts.tallies["replay_state"].update(
        {state: logs for state, logs in by_state.items() if wanted is None or state in wanted}
    )
    return counts


def _countable_since(selection: Selection) -> tuple[datetime, bool]:
    """Where to read the roll-ups from, and whether they may count logs that the list does not have."""
    since = selection.since
    splits_a_minute = any(end and end != floor_to(end, MINUTE) for end in (since, selection.until))
    kept_from = floor_to(timezone.now(), DAY) - settings.RETENTION_DAYS * DAY
    if since is None or since < kept_from:
        # The roll-ups outlive the logs.
        logs = ErrorLog.objects.filter(application=selection.application)
        oldest = floor_to(logs.aggregate(at=Min("timestamp"))["at"] or timezone.now(), DAY)
        since = max(since or oldest, oldest)
    return since, splits_a_minute or since < kept_from


def _add(counts: Counts, rows: QuerySet, window: Q, sign: int) -> None:
    for series, logs in _sums(rows.filter(window), "series").items():
        counts.total += sign * logs
        counts.tally({"series": series}, sign * logs)
    counts.plot_rollups(rows, by="series__error_code", sign=sign)


def _sums(rows: QuerySet, column: str) -> Counter:
    return Counter({key: int(logs) for key, logs in rows.values_list(column).annotate(total=Sum("logs"))})
