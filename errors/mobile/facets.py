"""How the mobile logs of a window split by cause, time and each facet."""

from django.db.models import F, QuerySet, Sum, Window
from django.db.models.functions import RowNumber

from errors.base.access.models import Application
from errors.logs.counts import MAX_SHARES, Counts
from errors.logs.environments import ALL, EnvironmentFilter
from errors.logs.rollups import Bars, covering
from errors.mobile.filters import MobileLogFilter
from errors.mobile.models import FACETS, FacetRollup

DEFAULT_PERIOD = "7d"
# The roll-ups know one facet at a time, so under any other filter the newest logs stand for the rest.
SAMPLE = 2000
_ROLLED_UP = {"since", "until", "cause"}


def count_by_cause(application: Application, bars: Bars, environment: EnvironmentFilter = ALL) -> Counts:
    counts = Counts(bars)
    counts.plot_rollups(_by_environment(application).filter(environment.test("value")), by="cause")
    counts.tallies["cause"].update({cause: sum(values) for cause, values in counts.over_time.items()})
    return counts


def phone_environments(application: Application) -> set[str]:
    """As spelled."""
    return set(
        _by_environment(application).filter(covering(), logs__gt=0).values_list("value", flat=True).distinct()
    )


def _by_environment(application: Application) -> QuerySet[FacetRollup]:
    """Every log counts once in any one facet, and this one has the fewest values."""
    return FacetRollup.objects.filter(application=application, facet="environment")


def count_logs(application: Application, filters: MobileLogFilter, bars: Bars) -> Counts:
    """The `cause` filter narrows FACETS, but neither the chart nor the tally of causes."""
    cause = filters.chosen.get("cause")
    if filters.chosen.keys() <= _ROLLED_UP:
        counts = _from_rollups(application, cause, bars)
    else:
        counts = _from_sample(filters, cause, bars)
    counts.total = counts.tallies["cause"][cause] if cause else counts.tallies["cause"].total()
    return counts


def _from_rollups(application: Application, cause: str | None, bars: Bars) -> Counts:
    counts = count_by_cause(application, bars)
    rows = FacetRollup.objects.filter(covering(bars.since, bars.until), application=application)
    sums = (rows.filter(cause=cause) if cause else rows).values("facet", "value").annotate(total=Sum("logs"))
    ranked = sums.annotate(rank=Window(RowNumber(), F("facet"), [F("total").desc(), F("value").asc()]))
    for row in ranked.filter(rank__lte=MAX_SHARES):
        counts.tally({row["facet"]: row["value"]}, row["total"])
    return counts


def _from_sample(filters: MobileLogFilter, cause: str | None, bars: Bars) -> Counts:
    logs = filters.matching(cause=None, since=bars.since).order_by("-timestamp", "-id")
    sample = list(logs.values("timestamp", "cause", *FACETS)[: SAMPLE + 1])
    counts = Counts(bars, sampled_since=sample[SAMPLE - 1]["timestamp"] if len(sample) > SAMPLE else None)
    for log in sample[:SAMPLE]:
        counts.plot_log(log["cause"], log["timestamp"])
        facets = ["cause", *FACETS] if cause in (None, log["cause"]) else ["cause"]
        counts.tally({facet: log[facet] for facet in facets})
    return counts
