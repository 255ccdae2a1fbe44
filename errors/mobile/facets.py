"""How the logs of a window split by cause, time and each facet."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import F, Sum, Window
from django.db.models.functions import RowNumber

from errors.base.access.actors import Actor
from errors.base.access.models import Application
from errors.base.access.roles import Permission
from errors.console.groups.shares import SHOWN, Share, largest_shares
from errors.logs.rollups import Bars, covering
from errors.mobile.finding import matching_logs
from errors.mobile.models import FACETS, FacetRollup

# The roll-ups know one facet at a time, so under any other filter the newest logs stand for the rest.
SAMPLE = 2000
_ROLLED_UP = {"since", "until", "cause", "limit", "cursor"}


@dataclass(frozen=True)
class Facets:
    # Each cause's logs in each bar. The `cause` filter does not narrow it.
    over_time: dict[str, list[int]]
    shares: dict[str, list[Share]]
    # Only the newest SAMPLE logs were counted.
    sampled: bool = False

    @property
    def causes(self) -> dict[str, int]:
        return {cause: sum(values) for cause, values in self.over_time.items()}


def causes_over_time(application: Application, bars: Bars) -> dict[str, list[int]]:
    # Every log counts once in any one facet, and this one has the fewest values.
    return bars.sums(FacetRollup.objects.filter(application=application, facet="platform"), by="cause")


def facets_of(actor: Actor, query: Mapping[str, Any], bars: Bars) -> Facets:
    actor.require(Permission.READ_LOGS)
    if {name for name, value in query.items() if value} <= _ROLLED_UP:
        return _from_rollups(actor.application, query.get("cause"), bars)
    return _from_sample(actor, query, bars)


def _from_rollups(application: Application, cause: str | None, bars: Bars) -> Facets:
    over_time = causes_over_time(application, bars)
    total = sum(sum(values) for each, values in over_time.items() if cause in (None, each))
    rows = FacetRollup.objects.filter(covering(bars.since, bars.until), application=application)
    sums = (rows.filter(cause=cause) if cause else rows).values("facet", "value").annotate(total=Sum("logs"))
    ranked = sums.annotate(rank=Window(RowNumber(), F("facet"), [F("total").desc(), F("value").asc()]))
    counts = defaultdict(list)
    for row in ranked.filter(rank__lte=SHOWN):
        counts[row["facet"]].append((row["value"], row["total"]))
    return Facets(over_time, {facet: largest_shares(counts[facet], total) for facet in FACETS})


def _from_sample(actor: Actor, query: Mapping[str, Any], bars: Bars) -> Facets:
    logs = matching_logs(actor, {**query, "cause": None}).order_by("-timestamp", "-id")
    sample = list(logs.values("timestamp", "cause", *FACETS)[: SAMPLE + 1])
    over_time: dict[str, list[int]] = defaultdict(lambda: [0] * len(bars))
    for log in sample[:SAMPLE]:
        if 0 <= (bar := (log["timestamp"] - bars.start) // bars.step) < len(bars):
            over_time[log["cause"]][bar] += 1
    chosen = [log for log in sample[:SAMPLE] if query.get("cause") in (None, log["cause"])]
    shares = {
        facet: largest_shares(Counter(log[facet] for log in chosen).items(), len(chosen)) for facet in FACETS
    }
    return Facets(dict(over_time), shares, len(sample) > SAMPLE)
