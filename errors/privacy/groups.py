"""Takes a user out of groups and series, which outlast their logs."""

from collections.abc import Iterator
from typing import TypeVar

from django.db.models import Q, QuerySet

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import scrubbed_columns
from errors.logs.grouping import GROUPED_BY, stored_bug
from errors.logs.models import ErrorLog, LogGroup, LogSeries, NoReplay
from errors.privacy.blanking import LOG_BATCH, logs_of, scrub_logs, wait_for_readers
from errors.privacy.models import Erasure

GROUP_BATCH = 20

Row = TypeVar("Row", LogGroup, LogSeries)


def count_groups(application: Application, user: Mentions) -> int:
    theirs = LogGroup.objects.filter(pk__in=logs_of(application, user).values("group_id")).exclude(title="")
    return len(
        {
            *(group.pk for group in theirs.only("pk") if not _has_other_logs(group, user)),
            *(group.pk for group, _ in _scrubbed(LogGroup, application, user)),
            *(series.origin_id for series, _ in _scrubbed(LogSeries, application, user)),
        }
    )


def clean_groups(erasure: Erasure, user: Mentions) -> bool:
    """A title is made of a log's message, so it is made again from another user's log, or left empty."""
    batch, erasure.group_ids = erasure.group_ids[:GROUP_BATCH], erasure.group_ids[GROUP_BATCH:]
    if batch:
        titles = {group.pk: _title_without(group, user) for group in LogGroup.objects.filter(pk__in=batch)}
        _lock_groups(batch)
        for group_id, title in titles.items():
            LogGroup.objects.filter(pk=group_id).update(title=title)
        return True
    application = erasure.application
    groups_changed, series_changed = (
        list(_scrubbed(LogGroup, application, user)),
        list(_scrubbed(LogSeries, application, user)),
    )
    # An earlier erasure may have blanked these logs and left the id in them.
    for series, changes in series_changed:
        unchanged = Q(*[(name, getattr(series, name)) for name in changes], _connector=Q.OR)
        blanked = _logs(series).filter(unchanged, no_replay=NoReplay.ERASED)
        logs = list(blanked[:LOG_BATCH])
        if logs := [
            log for log in logs if any(user.found_in(getattr(log, name), own=True) for name in changes)
        ]:
            wait_for_readers()
            scrub_logs(application, user, logs)
            return True
    _lock_groups(
        [*(group.pk for group, _ in groups_changed), *(series.origin_id for series, _ in series_changed)]
    )
    for group, changes in groups_changed:
        LogGroup.objects.filter(pk=group.pk).update(**changes)
    for series, changes in series_changed:
        LogSeries.objects.filter(pk=series.pk).update(**changes)
    return False


def _scrubbed(
    model: type[Row], application: Application, user: Mentions
) -> Iterator[tuple[Row, dict[str, str]]]:
    """Each row that names the user, with its new values."""
    for row in model.objects.filter(user.may_be_in(*scrubbed_columns(model)), application=application):
        changes = _changes(row, user, own=True)
        if changes and (_has_other_logs(row, user) or not _logs(row).exists()):
            changes = _changes(row, user, own=False)
        if changes:
            yield row, changes


def _changes(row: LogGroup | LogSeries, user: Mentions, *, own: bool) -> dict[str, str]:
    old = {name: getattr(row, name) for name in scrubbed_columns(type(row))}
    new = {
        name: user.replace(text, own=own) if name == "title" else user.replace_in_route(text, own=own)
        for name, text in old.items()
    }
    return {name: text for name, text in new.items() if text != old[name]}


def _logs(row: LogGroup | LogSeries) -> QuerySet[ErrorLog]:
    series = [row.pk] if isinstance(row, LogSeries) else list(row.own_series.values_list("pk", flat=True))
    return ErrorLog.objects.filter(series__in=series)


def _other_logs(row: LogGroup | LogSeries, user: Mentions) -> QuerySet[ErrorLog]:
    return _logs(row).exclude(no_replay=NoReplay.ERASED).exclude(user_id=user.user_id)


def _has_other_logs(row: LogGroup | LogSeries, user: Mentions) -> bool:
    return _other_logs(row, user).exists()


def _title_without(group: LogGroup, user: Mentions) -> str:
    logs = _other_logs(group, user).values(*GROUPED_BY)[:1]
    return next((stored_bug(log).title for log in logs), "")


def _lock_groups(ids: list[int]) -> None:
    """In id order, as ingest locks them."""
    groups = LogGroup.objects.filter(pk__in=ids)
    list(groups.select_for_update().order_by("pk").values_list("pk"))
