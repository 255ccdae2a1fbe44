"""Counts of attempts: the series that each belongs to, and how long they are kept."""

import hashlib
import re
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from errors.base.access.models import Application
from errors.base.core.batches import delete_some
from errors.logs.environments import EnvironmentFilter, logged_spellings
from errors.logs.retention import counts_kept_from
from errors.logs.rollups import DAY, SPAN_SECONDS, floor_to
from errors.logs.routes import MAX_LENGTH, route_of
from errors.reporting.metrics.models import AttemptRollup, AttemptSeries

MAX_ATTEMPTS = 10**9

# FastAPI's {name}, Django's <int:name> and Express's :name.
_PLACEHOLDER = re.compile(r"(?<=/)(?:[^/]*[{<][^/]*|:[^/]+)")


class Count(NamedTuple):
    key: bytes | None
    series_id: int
    application_id: int
    service_name: str
    route: str
    environment: str
    # Since the epoch.
    minute: int
    attempts: int


@lru_cache(maxsize=16384)
def route_shape(route: str) -> str:
    """Normalizes a route template or a path, so that counts and logs match however they write it."""
    return route_of(_PLACEHOLDER.sub("{id}", route[:MAX_LENGTH]), prefix="")


@lru_cache(maxsize=16384)
def series_id(application_id: int, service_name: str, route: str, environment: str = "") -> int:
    """The id of an AttemptSeries. Without the environment, it is also what joins a log to its attempts."""
    named = f"{application_id}\x00{service_name}\x00{route_shape(route)}"
    named += f"\x00{environment}" if environment else ""
    return int.from_bytes(hashlib.sha256(named.encode()).digest()[:8], signed=True)


def metric_environment(application: Application, asked: str | None) -> EnvironmentFilter:
    """Knows the environments of attempts too, since production may have had no failure yet."""
    stated = AttemptSeries.objects.filter(application=application).exclude(environment="")
    known = logged_spellings(application).union(stated.values_list("environment", flat=True).distinct())
    return EnvironmentFilter.of(asked, known)


def expire_attempts(before: datetime) -> bool:
    """Deletes old roll-ups along with those of the failures, or old attempts would all look like successes.

    The totals in AttemptSeries stay.
    """
    # Naming every application and span lets the primary key find the rows.
    old = AttemptRollup.objects.filter(
        application__in=list(Application.objects.values_list("pk", flat=True)),
        span_seconds__in=SPAN_SECONDS,
        bucket__lt=floor_to(counts_kept_from(before), DAY),
    )
    return delete_some(old)
