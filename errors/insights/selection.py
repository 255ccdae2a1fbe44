"""Which failures and which attempts a metric is about."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Q

from errors.insights.attempts import route_shape
from errors.insights.models import AttemptSeries, Metric
from errors.insights.standard import MetricKind
from errors.logs.models import LogSeries, Rollup
from errors.logs.rollups import DAY, ceiling_to, covering, floor_to
from errors.logs.routes import without_prefix
from errors.registry.live import PublishedCode, live_codes


class Failure(NamedTuple):
    """The columns of a LogSeries that a metric is broken down by."""

    error_code: str
    route: str
    screen: str
    service_name: str


class Selection:
    def __init__(self, metric: Metric, since: datetime, until: datetime) -> None:
        """It may be read over any period between the two times."""
        self._days = covering(floor_to(since, DAY), ceiling_to(until, DAY))
        published = live_codes(metric.application_id)
        self.metric = metric
        linked = {name for name, code in published.items() if metric.slug in code.metrics}
        self.codes = [] if metric.all_failures else sorted(linked.union(metric.codes))
        self.statuses = [] if metric.all_failures else metric.http_statuses
        # Empty for all routes.
        self.routes = self._shapes(metric.routes or self._endpoints(published))

    @property
    def is_empty(self) -> bool:
        return not (self.metric.all_failures or self.codes or self.statuses)

    @cached_property
    def active_failures(self) -> dict[int, Failure]:
        """Only the series that had logs around the period."""
        active = Rollup.objects.filter(self._days, application_id=self.metric.application_id)
        return self.failures(Q(id__in=active.values("series")))

    def failures(self, *narrower: Q, by: str = "id") -> dict[int, Failure]:
        """By series id, or another column. Leaves out what our own replays caused: no user tried that."""
        rows = LogSeries.objects.filter(self._scope(), self._causes(), *narrower, from_replay=False)
        found: dict[int, Failure] = {}
        for *columns, keys in rows.values_list(*Failure._fields).annotate(keys=ArrayAgg(by)):
            failure = Failure(*columns)
            if self._has_route(failure.route):
                found |= dict.fromkeys(keys, failure)
        return found

    def attempt_series(self) -> list[int]:
        rows = AttemptSeries.objects.filter(self._scope()).values_list("id", "route")
        return [series_id for series_id, route in rows if self._has_route(route)]

    def _endpoints(self, published: Mapping[str, PublishedCode]) -> list[str]:
        """A rate is over the endpoints of its codes. A code that names none can happen anywhere."""
        named = [published[code].endpoints if code in published else [] for code in self.codes]
        if self.metric.kind not in (MetricKind.SUCCESS, MetricKind.RATE) or self.statuses or not all(named):
            return []
        return [endpoint for endpoints in named for endpoint in endpoints]

    def _shapes(self, routes: Iterable[str]) -> list[str]:
        prefix = self.metric.application.path_prefix
        return sorted({route_shape(without_prefix(route, prefix)) for route in routes})

    def _has_route(self, route: str) -> bool:
        return not self.routes or any(fnmatchcase(route_shape(route), pattern) for pattern in self.routes)

    def _scope(self) -> Q:
        services = Q(service_name__in=self.metric.services) if self.metric.services else Q()
        return Q(services, application_id=self.metric.application_id)

    def _causes(self) -> Q:
        if self.metric.all_failures:
            return Q()
        by_status = Q(http_status__in=self.statuses)
        if self.metric.status_domain is not None:
            by_status &= Q(error_code__regex=rf"^ERR-{self.metric.status_domain}[0-9]{{2}}$")
        return Q(error_code__in=self.codes) | by_status
