"""Reads new logs, and finds new groups, regressions and the users affected."""

from collections import defaultdict
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from django.db.models import QuerySet

from errors.base.core.sql import as_json, run_sql
from errors.console.groups.ignoring import ignored_among
from errors.console.groups.models import (
    DECISIONS,
    EventKind,
    GroupEvent,
    Status,
    Triage,
    locked_rows,
    save_rows,
)
from errors.console.groups.releases import older_releases
from errors.console.groups.succession import carry_over
from errors.logs.environments import environment_of, leading
from errors.logs.models import ErrorLog, LogSeries, Source

_decisions = attrgetter(*DECISIONS)


class NewLog(NamedTuple):
    id: int
    application_id: int
    # The group that ingest put it in, which may be merged into another.
    group_id: int
    timestamp: datetime
    received_at: datetime
    bad_timestamp: str
    source: str
    release: str
    user_id: str
    series_id: int
    environment: str

    @property
    def at(self) -> datetime:
        """A clock that runs ahead must not move a failure past a fix that came after we had its log."""
        return min(self.timestamp, self.received_at)


def follow_logs(logs: QuerySet[ErrorLog]) -> None:
    carry_over(logs)
    seen = list(map(NewLog._make, logs.values_list(*NewLog._fields)))
    series = LogSeries.objects.filter(id__any={log.series_id for log in seen})
    shown = dict(series.values_list("id", "group"))
    noisy = set(series.filter(is_noise=True).values_list("id", flat=True))
    by_group: dict[int, list[NewLog]] = defaultdict(list)
    # A merged group keeps its own users too, for the day that it is taken out again.
    counted = seen.copy()
    for log in seen:
        if (shown_in := shown[log.series_id]) != log.group_id:
            counted.append(log := log._replace(group_id=shown_in))
        by_group[shown_in].append(log)
    rows = locked_rows({log.group_id: log.application_id for log in counted})
    before = list(map(_decisions, rows))
    _count_users(counted)
    ignored = ignored_among(logs)
    noise = ignored | {log.id for log in seen if log.series_id in noisy}
    events = []
    for triage in rows:
        if own := by_group.get(triage.pk):
            has_no_others = triage.is_ignored or triage.appeared_at is None
            triage.is_ignored = has_no_others and all(log.id in ignored for log in own)
            events += _follow(triage, own, noise)
    save_rows([row for row, was in zip(rows, before, strict=True) if _decisions(row) != was], *DECISIONS)
    GroupEvent.objects.bulk_create(events)


def _count_users(logs: list[NewLog]) -> None:
    """Records the users that these logs affect, and adds each group's new ones to `Triage.users`."""
    users = [
        (
            log.application_id,
            log.group_id,
            log.user_id,
            log.received_at.date(),
            environment_of(log.environment),
        )
        for log in logs
        if log.user_id
    ]
    run_sql(__package__, "count_users", {"logs": as_json(users)})


def _follow(triage: Triage, logs: list[NewLog], noise: set[int]) -> list[GroupEvent]:
    """Once a group has failed in production, only production reopens it. Noise never does."""
    failures: dict[str, list[NewLog]] = defaultdict(list)
    for log in logs:
        if log.id not in noise:
            failures[environment_of(log.environment)].append(log)
    if not failures and triage.appeared_at is None:
        triage.appeared_at = _appeared_at(logs)
        return [_event(EventKind.NEW, logs, "")]
    reached = sorted(failures.keys() - set(triage.environments))
    deciding = leading([*triage.environments, *reached])
    decisive = [log for name in deciding for log in failures.get(name, ())]
    if decisive and deciding.isdisjoint(triage.environments):
        triage.appeared_at = _appeared_at(decisive)
    triage.environments = [*triage.environments, *reached]
    regressions = _regress(triage, decisive)
    told = {event.environment for event in regressions}
    return [_event(EventKind.NEW, failures[name], name) for name in reached if name not in told] + regressions


def _appeared_at(logs: list[NewLog]) -> datetime:
    return min(log.at if log.source == Source.FILE else log.received_at for log in logs)


def _regress(triage: Triage, logs: list[NewLog]) -> list[GroupEvent]:
    if triage.resolved_at is None:
        return []
    # With an impossible clock we know only when the log arrived, and that proves nothing about the fix.
    after_the_fix = [log for log in logs if log.at > triage.resolved_at and not log.bad_timestamp]
    if triage.resolved_in:
        releases, environments = {log.release for log in after_the_fix}, {log.environment for log in logs}
        old = older_releases(
            triage.pk, releases, environments, fix=triage.resolved_in, fixed_at=triage.resolved_at
        )
        after_the_fix = [log for log in after_the_fix if log.release not in old]
    if not after_the_fix:
        triage.late_logs += sum(log.received_at > triage.resolved_at for log in logs)
        return []
    event = _event(EventKind.REGRESSED, after_the_fix, environment_of(after_the_fix[0].environment))
    triage.status, triage.regressed_at, triage.resolved_at = Status.REGRESSED, event.at, None
    triage.resolved_in, triage.late_logs = "", 0
    return [event]


def _event(kind: EventKind, logs: list[NewLog], environment: str) -> GroupEvent:
    first = min(logs, key=lambda log: log.at)
    return GroupEvent(
        application_id=first.application_id,
        group_id=first.group_id,
        kind=kind,
        at=first.at,
        imported=all(log.source == Source.FILE for log in logs),
        environment=environment,
        text=first.release,
    )
