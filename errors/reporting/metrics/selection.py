"""Which failures and which attempts a metric is about."""

import re
from collections.abc import Iterable
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Q

from errors.logs.environments import ALL, EnvironmentFilter
from errors.logs.models import LogSeries, Rollup
from errors.logs.rollups import DAY, ceiling_to, covering, floor_to
from errors.logs.routes import without_prefix
from errors.registry.live import live_codes
from errors.reporting.metrics.attempts import route_shape, series_id
from errors.reporting.metrics.models import AttemptSeries, Metric
from errors.reporting.metrics.standard import MetricKind


class Failure(NamedTuple):
    """The columns of a LogSeries that a metric is broken down by."""

    error_code: str
    route: str
    screen: str
    service_name: str


# A kind of failure, its HTTP status, and the ids of its series or of their groups.
Candidate = tuple[Failure, int | None, list[int]]


class Candidates:
    """The codes, series and groups that metrics select from between two times. Each is read once."""

    def __init__(
        self, application_id: int, since: datetime, until: datetime, environment: EnvironmentFilter = ALL
    ) -> None:
        self.environment = environment
        self._scope = Q(application_id=application_id)
        self._days = covering(floor_to(since, DAY), ceiling_to(until, DAY))
        self.codes = live_codes(application_id)

    @cached_property
    def attempts(self) -> list[tuple[int, str, str]]:
        rows = AttemptSeries.objects.filter(self._scope)
        return [
            (key, service, route)
            for key, service, route, spelling in rows.values_list(
                "id", "service_name", "route", "environment"
            )
            if self.environment.takes(spelling)
        ]

    @cached_property
    def active_series(self) -> list[Candidate]:
        return self._read("id", Q(id__in=Rollup.objects.filter(self._scope, self._days).values("series")))

    @cached_property
    def series(self) -> list[Candidate]:
        return self._read("id")

    @cached_property
    def groups(self) -> list[Candidate]:
        return self._read("group_id")

    def _read(self, key: str, *narrower: Q) -> list[Candidate]:
        """Leaves out what replays caused and what services caught: no user's attempt failed."""
        rows = LogSeries.objects.filter(self._scope, *narrower, from_replay=False, was_caught=False)
        rows = rows.filter(self.environment.test("environment"))
        kinds = rows.values_list(*Failure._fields, "http_status").annotate(keys=ArrayAgg(key))
        return [(Failure(*columns), status, keys) for *columns, status, keys in kinds]


class Selection:
    def __init__(self, metric: Metric, candidates: Candidates) -> None:
        self.metric, self.candidates = metric, candidates
        linked = {name for name, code in candidates.codes.items() if metric.slug in code.metrics}
        self.codes = [] if metric.all_failures else sorted(linked.union(metric.codes))
        self.statuses = [] if metric.all_failures else metric.http_statuses
        # Empty for all routes.
        self.routes = self._shapes(metric.routes or self._endpoints())

    @property
    def is_empty(self) -> bool:
        return not (self.metric.all_failures or self.codes or self.statuses)

    @cached_property
    def active_failures(self) -> dict[int, Failure]:
        """The selected failures by series id, among the series that had logs around the period."""
        return self.failures_among(self.candidates.active_series)

    def failures_among(self, candidates: Iterable[Candidate]) -> dict[int, Failure]:
        found: dict[int, Failure] = {}
        for failure, status, keys in candidates:
            if self._has_cause(failure.error_code, status) and self._covers(
                failure.service_name, failure.route
            ):
                found |= dict.fromkeys(keys, failure)
        return found

    def attempt_series(self) -> dict[int, int]:
        """Maps each one's id to its route's, which is the same in every environment."""
        return {
            key: series_id(self.metric.application_id, service, route)
            for key, service, route in self.candidates.attempts
            if self._covers(service, route)
        }

    def _endpoints(self) -> list[str]:
        """A rate is over the endpoints of its codes. A code that names none can happen anywhere."""
        published = self.candidates.codes
        named = [published[code].endpoints if code in published else [] for code in self.codes]
        if self.metric.kind not in (MetricKind.SUCCESS, MetricKind.RATE) or self.statuses or not all(named):
            return []
        return [endpoint for endpoints in named for endpoint in endpoints]

    def _shapes(self, routes: Iterable[str]) -> list[str]:
        prefix = self.metric.application.path_prefix
        return sorted({route_shape(without_prefix(route, prefix)) for route in routes})

    def _covers(self, service_name: str, route: str) -> bool:
        if self.metric.services and service_name not in self.metric.services:
            return False
        return not self.routes or any(fnmatchcase(route_shape(route), pattern) for pattern in self.routes)

    def _has_cause(self, code: str, status: int | None) -> bool:
        if self.metric.all_failures or code in self.codes:
            return True
        domain = self.metric.status_domain
        return status in self.statuses and (
            domain is None or bool(re.fullmatch(f"ERR-{domain}[0-9]{{2}}", code))
        )
