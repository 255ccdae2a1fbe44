"""How many logs match, split by facet and over time: from the roll-ups, or else from a sample."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.conf import settings
from django.db.models import Min, Q, QuerySet, Sum
from django.utils import timezone

from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.models import ErrorLog, LogSeries, RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import DAY, HOUR, MINUTE, Bars, ceiling_to, covering, floor_to
from errors.registry.taxonomy import Taxonomy
from errors.search.matching import Found, find
from errors.search.positions import at
from errors.search.selection import Selection, state_before_joining

SAMPLE_SIZE = 1000
SAMPLE_BUDGET_MS = 100
# Few enough that a day is drawn from hourly roll-ups and a month from daily ones.
MAX_BARS = 46
FACETS = ("replay_state", "error_code", "service_name", "endpoint", "domain", "layer", "environment")


@dataclass
class Counts:
    bars: Bars
    # The figures may be off: they are from a sample, or from roll-ups that cover more than the list.
    estimate: bool = False
    # When only the newest matches were counted, the time that they reach back to. There may be many more.
    sampled_since: datetime | None = None
    by_series: Counter[int] = field(default_factory=Counter)
    by_state: Counter[str] = field(default_factory=Counter)
    # Each bar's logs, for each code.
    over_time: dict[str, list[int]] = field(default_factory=dict)

    @property
    def total(self) -> int:
        return self.by_series.total()

    def facets(self, taxonomy: Taxonomy) -> dict[str, list[tuple[str, int]]]:
        """Each filter's values, commonest first. Logs without a value are left out."""
        tallies: dict[str, Counter[str]] = {name: Counter() for name in FACETS}
        tallies["replay_state"] = self.by_state
        columns = ("id", "error_code", "service_name", "route", "environment")
        for series_id, *values in LogSeries.objects.filter(id__any=list(self.by_series)).values_list(
            *columns
        ):
            for name, value in zip(
                ("error_code", "service_name", "endpoint", "environment"), values, strict=True
            ):
                tallies[name][value] += self.by_series[series_id]
        for code, logs in tallies["error_code"].items():
            for name, digit in (("domain", taxonomy.domain(code)), ("layer", taxonomy.layer(code))):
                tallies[name]["" if digit is None else str(digit)] += logs
        return {
            name: sorted((item for item in tally.items() if item[0] and item[1] > 0), key=_commonest_first)
            for name, tally in tallies.items()
        }

    def by_domain(self, taxonomy: Taxonomy) -> dict[int | None, list[int]]:
        members = defaultdict(list)
        for code, values in sorted(self.over_time.items()):
            members[taxonomy.domain(code)].append(values)
        return {domain: list(map(sum, zip(*rows, strict=True))) for domain, rows in members.items()}


def _commonest_first(item: tuple[str, int]) -> tuple[int, str]:
    return -item[1], item[0]


def count(selection: Selection, first_page: Found | None = None) -> Counts:
    """A first page that reached the end of its search spares a second search."""
    if not (selection.texts or selection.row_test or selection.scan_test):
        return _from_rollups(selection)
    if first_page and (first_page.next is None or first_page.stopped_early):
        return _from_sample(selection, first_page)
    sample = find(selection, limit=SAMPLE_SIZE, budget_ms=SAMPLE_BUDGET_MS)
    if first_page and len(first_page.positions) > len(sample.positions):
        sample = first_page
    return _from_sample(selection, sample)


def _bars(since: datetime | None, until: datetime | None, oldest: datetime | None) -> Bars:
    # A sender's clock may run a little ahead of ours.
    end = until or timezone.now() + MAX_CLOCK_LEAD
    bars = Bars.over(since or min(oldest or end, end - HOUR), end, at_most=MAX_BARS)
    # A whole last bar is read from a few coarse rows.
    return bars if until else replace(bars, until=ceiling_to(end, bars.step))


def _from_sample(selection: Selection, sample: Found) -> Counts:
    oldest = sample.positions[-1].timestamp if sample.positions else None
    bars = _bars(selection.since, selection.until, oldest)
    counts = Counts(
        bars, estimate=bool(sample.next), sampled_since=sample.next.timestamp if sample.next else None
    )
    rows = ErrorLog.objects.filter(at(sample.positions))
    for log in rows.values_list(
        "series_id", "error_code", "timestamp", "recovery__state", "no_replay", named=True
    ):
        counts.by_series[log.series_id] += 1
        counts.by_state[log.recovery__state or state_before_joining(log.no_replay)] += 1
        bar = min((log.timestamp - bars.start) // bars.step, len(bars) - 1)
        counts.over_time.setdefault(log.error_code, [0] * len(bars))[bar] += 1
    return counts


def _from_rollups(selection: Selection) -> Counts:
    since, may_be_off = _countable_since(selection)
    counts = Counts(_bars(selection.since and since, selection.until, since), may_be_off)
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
    counts.by_state.update({state: n for state, n in by_state.items() if wanted is None or state in wanted})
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
    counts.by_series.update(
        {series: sign * logs for series, logs in _sums(rows.filter(window), "series").items()}
    )
    for code, values in counts.bars.sums(rows, by="series__error_code").items():
        before = counts.over_time.get(code, [0] * len(values))
        counts.over_time[code] = [old + sign * new for old, new in zip(before, values, strict=True)]


def _sums(rows: QuerySet, column: str) -> Counter:
    return Counter({key: int(logs) for key, logs in rows.values_list(column).annotate(total=Sum("logs"))})
