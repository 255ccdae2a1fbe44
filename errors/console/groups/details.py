"""What a group's own page adds to its summary."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Left

from errors.console.groups.models import AffectedUser, GroupEvent
from errors.console.groups.summaries import GroupSummary, heading, short_id, summarise
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.counts import MAX_SHARES, Share, largest_shares
from errors.logs.environments import ALL, EnvironmentFilter
from errors.logs.models import ErrorLog, LogGroup, LogSeries, RecoveryRollup, Rollup
from errors.logs.rollups import Bars, covering
from errors.logs.routes import path_of

# No roll-up is split by endpoint, since every id in a path makes a new one.
ENDPOINT_SAMPLE = 500
LATEST_LOGS = 10
LATEST_EVENTS = 100
MESSAGE_LENGTH = 300
LISTED_MEMBERS = 100


class Member(NamedTuple):
    group: LogGroup
    short_id: str
    heading: str


@dataclass(frozen=True)
class GroupDetails:
    summary: GroupSummary
    # By the name of the log filter that selects a share.
    splits: dict[str, list[Share]]
    # By RecoveryState.
    operations: dict[str, int]
    latest_logs: list[ErrorLog]
    history: list[GroupEvent]
    # The largest of the groups that are merged into it.
    members: list[Member]


def group_details(group: LogGroup, environment: EnvironmentFilter = ALL) -> GroupDetails:
    [summary] = summarise(group.application, [group], environment)
    series = LogSeries.objects.filter(environment.test("environment"), group=group)
    recent = _recent_logs(group, environment, series)
    sample = list(recent.values_list("id", "endpoint")[:ENDPOINT_SAMPLE])
    latest = recent.filter(id__in=[log_id for log_id, _ in sample[:LATEST_LOGS]])
    users = AffectedUser.objects.filter(group=group).order_by("-logs").values_list("user_id", "logs")
    if environment.hidden:
        users = users.filter(environments__contains=[environment.chosen])
    endpoints = Counter(path_of(endpoint) for _, endpoint in sample)
    states = RecoveryRollup.objects.filter(covering(), _of(group, environment)).values_list("state")
    return GroupDetails(
        summary,
        splits={
            "release": _split(group, series, "release"),
            "environment": _split(group, series, "environment"),
            "endpoint": largest_shares(endpoints.items(), len(sample)),
            "user_id": largest_shares(users[:MAX_SHARES], group.logs),
        },
        operations={state: int(count) for state, count in states.annotate(Sum("operations")) if count},
        latest_logs=list(
            latest.only("timestamp", "received_at", "user_id", "correlation_id", "release").annotate(
                excerpt=Left("message", MESSAGE_LENGTH)
            )
        ),
        history=list(history_of(group).order_by("-id")[:LATEST_EVENTS]),
        members=[
            Member(member, short_id(member.pk), heading(member))
            for member in group.members.order_by("-logs", "pk")[:LISTED_MEMBERS]
        ],
    )


def history_of(group: LogGroup) -> QuerySet[GroupEvent]:
    """With that of its members."""
    parts = LogGroup.objects.filter(Q(pk=group.pk) | Q(merged_into=group.pk))
    return GroupEvent.objects.filter(group__in=parts.values("pk"))


def logs_by_release(group: LogGroup, bars: Bars, environment: EnvironmentFilter) -> dict[str, list[int]]:
    return bars.sums(Rollup.objects.filter(_of(group, environment)), by="series__release")


def _of(group: LogGroup, environment: EnvironmentFilter) -> Q:
    own = Q(application_id=group.application_id, series__group_id=group.pk)
    return own & environment.test("series__environment")


def _split(group: LogGroup, series: QuerySet[LogSeries], column: str) -> list[Share]:
    counts = series.values_list(column).annotate(total=Sum("logs"))
    return largest_shares(counts.order_by("-total")[:MAX_SHARES], group.logs)


def _recent_logs(
    group: LogGroup, environment: EnvironmentFilter, series: QuerySet[LogSeries]
) -> QuerySet[ErrorLog]:
    """Newest first, within the fewest days that hold the sample. The bounds prune other partitions."""
    days = (
        Rollup.objects.filter(covering(), _of(group, environment)).values_list("bucket").annotate(Sum("logs"))
    )
    since, held = group.last_seen, 0
    for day, logs in days.order_by("-bucket")[:ENDPOINT_SAMPLE]:
        since, held = day, held + logs
        if held >= ENDPOINT_SAMPLE:
            break
    return ErrorLog.objects.filter(
        application_id=group.application_id,
        series_id__in=list(series.values_list("id", flat=True)),
        timestamp__range=(since, group.last_seen),
        received_at__gte=since - MAX_CLOCK_LEAD,
    ).order_by("-timestamp", "-id")
