"""Whom a group's failures have hit. It reads the logs, so it does not wait for them to join operations."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet

from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.environments import environment_of
from errors.logs.models import NOTHING_LOST, ErrorLog, LogSeries

MAX_COUNTED = 50_000

# A group's id and an environment.
Scope = tuple[int, str]


class Impact(NamedTuple):
    users: int
    operations: int
    # Only MAX_COUNTED logs were read.
    is_capped: bool


def alerting_series(scopes: Collection[Scope]) -> dict[int, Scope]:
    """By id. Leaves out noise."""
    series = LogSeries.objects.filter(group__any=[group_id for group_id, _ in scopes], is_noise=False)
    rows = series.values_list("pk", "group_id", "environment")
    found = {pk: (group_id, environment_of(spelling)) for pk, group_id, spelling in rows}
    return {pk: scope for pk, scope in found.items() if scope in scopes}


def logs_since(series_ids: Collection[int], since: datetime) -> QuerySet[ErrorLog]:
    """Without those that our own replays caused."""
    return ErrorLog.objects.filter(
        series__any=list(series_ids),
        replay_id="",
        timestamp__gte=since,
        received_at__gte=since - MAX_CLOCK_LEAD,
    )


def impact_of(scope: Scope, since: datetime) -> Impact | None:
    """None when the logs are gone."""
    counts = logs_since(alerting_series([scope]), since)[:MAX_COUNTED].aggregate(
        logs=Count("id"),
        users=Count("user_id", distinct=True, filter=~Q(user_id="")),
        operations=Count("request_key", distinct=True),
    )
    return (
        Impact(counts["users"], counts["operations"], counts["logs"] == MAX_COUNTED)
        if counts["logs"]
        else None
    )


def losing_work(scopes: Collection[Scope], since: datetime) -> set[Scope]:
    """Those in which a request or a task has failed that was to change something."""
    series = alerting_series(scopes)
    requests = logs_since(series, since).filter(~Q(endpoint="") | Q(no_replay=""))
    lost = requests.exclude(work_state__in=NOTHING_LOST).values_list("series_id", flat=True).distinct()
    return {series[pk] for pk in lost}
