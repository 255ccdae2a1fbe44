"""How many logs match, split by facet and over time: from the roll-ups, or else from a sample."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from django.conf import settings
from django.db.models import Min, QuerySet, Sum
from django.utils import timezone

from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.models import ErrorLog, LogSeries, RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import DAY, HOUR, MINUTE, Bars, covering, floor_to
from errors.registry.taxonomy import Taxonomy
from errors.search.matching import Found, find
from errors.search.positions import at
from errors.search.selection import Selection, state_before_joining

SAMPLE_SIZE = 1000
SAMPLE_BUDGET_MS = 100
# Few enough that a day is drawn from hourly roll-ups and a month from daily ones.
MOST_BARS = 46
FACETS = ("replay_state", "error_code", "service_name", "endpoint", "domain", "layer", "environment")


@dataclass
class Counts:
    bars: Bars
    # The figures may be off: they come from a sample, or from roll-ups that reach past the window or the logs.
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
    if not (selection.texts or selection.row_test):
        return _from_rollups(selection)
    if first_page and (first_page.next is None or first_page.stopped_early):
        return _from_sample(selection, first_page)
    sample = find(selection, limit=SAMPLE_SIZE, budget_ms=SAMPLE_BUDGET_MS)
    if first_page and len(first_page.positions) > len(sample.positions):
        sample = first_page
    return _from_sample(selection, sample)


def _bars(since: datetime | None, until: datetime | None, oldest: datetime | None) -> Bars:
    # A sender's clock may run a little ahead of ours.
    until = until or timezone.now() + MAX_CLOCK_LEAD
    return Bars.over(since or min(oldest or until, until - HOUR), until, at_most=MOST_BARS)


def _from_sample(selection: Selection, sample: Found) -> Counts:
    oldest = sample.positions[-1].timestamp if sample.positions else None
    counts = Counts(_bars(selection.since, selection.until, oldest))
    if sample.next:
        counts.estimate, counts.sampled_since = True, sample.next.timestamp
    columns = ("series_id", "error_code", "timestamp", "recovery__state", "no_replay")
    bars = counts.bars
    for series_id, code, timestamp, state, no_replay in ErrorLog.objects.filter(
        at(sample.positions)
    ).values_list(*columns):
        counts.by_series[series_id] += 1
        counts.by_state[state or state_before_joining(no_replay)] += 1
        counts.over_time.setdefault(code, [0] * len(bars))[(timestamp - bars.start) // bars.step] += 1
    return counts


def _from_rollups(selection: Selection) -> Counts:
    own = {"application": selection.application}
    logs = Rollup.objects.filter(selection.in_series(), **own)
    recoveries = RecoveryRollup.objects.filter(selection.in_series(), **own)
    since, until = selection.since, selection.until
    may_be_off = any(end and end != floor_to(end, MINUTE) for end in (since, until))
    # The roll-ups outlive the logs, so they are read only as far back as there are logs.
    kept_from = floor_to(timezone.now(), DAY) - settings.RETENTION_DAYS * DAY
    if since is None or since < kept_from:
        oldest = ErrorLog.objects.filter(**own).aggregate(at=Min("timestamp"))["at"] or timezone.now()
        since = max(since or oldest, floor_to(oldest, MINUTE))
        may_be_off |= since < kept_from
    window = covering(since, until)
    counts = Counts(_bars(selection.since and since, until, since), may_be_off)
    counts.by_series = _sums(logs.filter(window), "series")
    counts.by_state = _sums(recoveries.filter(window), "state")
    # A log joins its operation moments after it arrives. Until then it counts as unrecovered.
    unjoined = max(counts.total - counts.by_state.total(), 0)
    counts.by_state[RecoveryState.UNRECOVERED.value] += unjoined
    if selection.states is None:
        counts.over_time = _over_time(counts.bars, logs)
        return counts
    wanted = recoveries.filter(state__in=selection.states)
    counts.by_series = _sums(wanted.filter(window), "series")
    counts.by_state = _sums(wanted.filter(window), "state")
    counts.over_time = _over_time(counts.bars, wanted)
    counts.estimate |= bool(unjoined and selection.wants_unjoined())
    return counts


def _sums(rows: QuerySet, column: str) -> Counter:
    return Counter({key: int(logs) for key, logs in rows.values_list(column).annotate(total=Sum("logs"))})


def _over_time(bars: Bars, rows: QuerySet) -> dict[str, list[int]]:
    return bars.sums(rows, by="series__error_code")
