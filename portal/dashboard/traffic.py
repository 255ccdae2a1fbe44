"""How many errors there were, by domain and against the period before."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Sum
from django.utils import timezone

from errors.base.access.models import Application
from errors.console.logs.reading import late_arrivals
from errors.logs.counts import Counts, LateArrivals
from errors.logs.environments import EnvironmentFilter
from errors.logs.models import Rollup
from errors.logs.rollups import Bars, covering
from errors.registry.taxonomy import Taxonomy
from errors.search.filters import LogFilter
from errors.search.selection import Selection


class DomainErrors(NamedTuple):
    domain: int | None
    name: str
    logs: int
    # One for each bar.
    values: list[int]


@dataclass(frozen=True)
class Traffic:
    since: datetime
    start: datetime
    step_seconds: int
    domains: list[DomainErrors]
    logs: int
    logs_before: int
    late: LateArrivals | None

    @property
    def late_logs(self) -> int:
        return self.late.logs if self.late else 0

    @property
    def change_percent(self) -> int | None:
        return round(100 * (self.logs / self.logs_before - 1)) if self.logs_before else None


def traffic_of(application: Application, bars: Bars, environment: EnvironmentFilter) -> Traffic:
    now = timezone.now()
    taxonomy = Taxonomy.of(application)
    rollups = Rollup.objects.filter(environment.test("series__environment"), application=application)
    counts = Counts(bars)
    counts.plot_rollups(rollups, by="series__error_code")
    by_domain = counts.over_time_by(taxonomy.domain)
    domains = [
        DomainErrors(domain, taxonomy.domain_name(domain), sum(by_domain[domain]), by_domain[domain])
        for domain in sorted(by_domain, key=lambda domain: (domain is None, domain))
    ]

    edge = bars.since.replace(second=0, microsecond=0)
    before = rollups.filter(covering(edge - (now - bars.since), edge)).aggregate(total=Sum("logs"))["total"]
    listed = {"since": edge.isoformat()} | environment.log_parameters()
    return Traffic(
        since=edge,
        start=bars.start,
        step_seconds=int(bars.step.total_seconds()),
        domains=domains,
        logs=sum(each.logs for each in domains),
        logs_before=int(before or 0),
        late=late_arrivals(Selection(application, LogFilter.parse(listed))),
    )
