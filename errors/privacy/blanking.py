"""The stages of an erasure. Each call does one batch, and says whether its stage has more."""

from collections.abc import Callable
from typing import Any

from django.contrib.postgres.functions import RandomUUID
from django.db.models import Q, QuerySet

from errors.access.models import AuditEntry
from errors.core.contributions import contributed
from errors.core.mentions import Mentions
from errors.core.sql import lock_until_commit
from errors.core.text import clean
from errors.ingest.erasure import erase_quarantined
from errors.logs.models import ErrorLog, LogGroup, LogSeries, NoReplay
from errors.privacy.expiry import readers
from errors.privacy.models import Erasure, Stage
from errors.sources.files.uploads import open_uploads

LOG_BATCH = 500
GROUP_BATCH = 20
AUDIT_BATCH = 2000
ERASED = "[erased]"

BLANKED = (
    *("user_id", "correlation_id", "event_id", "trace_id", "idempotency_key", "endpoint", "content_type"),
    *("message", "stack_trace", "headers", "extra"),
)


def _logs(erasure: Erasure, mentions: Mentions) -> bool:
    theirs = ErrorLog.objects.filter(application=erasure.application, user_id=mentions.user_id)
    logs = list(theirs.defer("message", "stack_trace", "extra", "payload", "original")[:LOG_BATCH])
    if not logs:
        return False
    _wait_for_readers()
    times = [log.received_at for log in logs]
    rows = ErrorLog.objects.filter(
        received_at__range=(min(times), max(times)), pk__in=[log.pk for log in logs]
    )
    for route in filter(mentions.found_in, {log.route for log in logs}):
        rows.filter(route=route).update(route=mentions.replace(route, "{id}"))
    for erase_logs in contributed("erasure", "erase_logs"):
        erase_logs(erasure.application, logs)
    # One shared blank fingerprint would fold the logs that are still waiting into one operation.
    rows.update(
        **dict.fromkeys(BLANKED, ""),
        payload=None,
        original=None,
        fingerprint=RandomUUID(),
        no_replay=NoReplay.ERASED,
    )
    erasure.group_ids = sorted({*erasure.group_ids, *(log.group_id for log in logs)})
    erasure.logs += len(logs)
    erasure.rows_done += len(logs)
    return True


def _imports(erasure: Erasure, mentions: Mentions) -> bool:
    """A file that was uploaded earlier may hold the user. Its logs are blanked as they come."""
    # Asked first: once an upload has ended, all its logs can be seen.
    earlier = open_uploads().filter(application=erasure.application, created_at__lte=erasure.requested_at)
    is_waiting = earlier.exists()
    return _logs(erasure, mentions) or is_waiting


def _groups(erasure: Erasure, mentions: Mentions) -> bool:
    """A title is a message. One that no other user's log shares was this user's alone."""
    batch, erasure.group_ids = erasure.group_ids[:GROUP_BATCH], erasure.group_ids[GROUP_BATCH:]
    if batch:
        _lock_groups([group_id for group_id in batch if not _has_other_logs(group_id)]).update(title="")
        return True
    _scrub_groups(erasure, mentions)
    return False


def _scrub_groups(erasure: Erasure, mentions: Mentions) -> None:
    groups = LogGroup.objects.filter(application=erasure.application)
    quoting = groups.filter(Q(title__contains=mentions.user_id) | Q(route__contains=mentions.user_id))
    ids = [group.pk for group in quoting if mentions.found_in(f"{group.title}\n{group.route}")]
    for group in _lock_groups(ids):
        group.title, group.route = (
            mentions.replace(group.title, ERASED),
            mentions.replace(group.route, "{id}"),
        )
        group.save(update_fields=["title", "route"])
        LogSeries.objects.filter(group=group).update(route=group.route)


def _quarantine(erasure: Erasure, mentions: Mentions) -> bool:
    return _searched(erasure, erase_quarantined(erasure.application, mentions, after_id=erasure.after_id))


def _audit(erasure: Erasure, mentions: Mentions) -> bool:
    later = AuditEntry.objects.filter(application=erasure.application, pk__gt=erasure.after_id)
    entries = list(later.order_by("pk")[:AUDIT_BATCH])
    for entry in entries:
        old = {
            name: getattr(entry, name) for name in ("subject", "before", "after", "reason", "correlation_id")
        }
        new = _scrubbed(old, mentions)
        if new != old:
            new |= {
                "subject": clean(new["subject"], 300),
                "correlation_id": clean(new["correlation_id"], 256),
            }
            later.filter(pk=entry.pk).update(**{name: new[name] for name in old if new[name] != old[name]})
    return _searched(erasure, [entry.pk for entry in entries])


def _rest(erasure: Erasure, mentions: Mentions) -> bool:
    """A package at a time, so that one's locks are not held through another's search."""
    # Logs that arrived meanwhile go first, so that nothing made from them is left behind.
    if not erasure.after_id and _logs(erasure, mentions):
        return True
    if erasure.group_ids:
        return _groups(erasure, mentions)
    erasers = contributed("erasure", "erase_user")
    if erasure.after_id < len(erasers):
        erasers[erasure.after_id](erasure.application, mentions.user_id)
    else:
        # Those late logs may have named the user in a title that others share.
        _scrub_groups(erasure, mentions)
    erasure.after_id += 1
    return erasure.after_id <= len(erasers)


def _wait_for_readers() -> None:
    """A reader that fetched a log before it was blanked would otherwise store its copy afterwards."""
    for name in readers():
        lock_until_commit(f"feed {name}")


def _has_other_logs(group_id: int) -> bool:
    series = list(LogSeries.objects.filter(group_id=group_id).values_list("pk", flat=True))
    return ErrorLog.objects.filter(series__in=series).exclude(no_replay=NoReplay.ERASED).exists()


def _lock_groups(ids: list[int]) -> QuerySet[LogGroup]:
    """In id order, as ingest locks them."""
    groups = LogGroup.objects.filter(pk__in=ids)
    list(groups.select_for_update().order_by("pk").values_list("pk"))
    return groups


def _searched(erasure: Erasure, ids: list[int]) -> bool:
    erasure.after_id = ids[-1] if ids else 0
    erasure.rows_done += len(ids)
    return bool(ids)


def _scrubbed(value: Any, mentions: Mentions, name: str = "") -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(item, mentions, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, mentions, name) for item in value]
    if "user" in name.lower() and str(value) == mentions.user_id:
        return ERASED
    return mentions.replace(value, ERASED) if isinstance(value, str) else value


STAGES: dict[str, Callable[[Erasure, Mentions], bool]] = {
    Stage.LOGS: _logs,
    Stage.IMPORTS: _imports,
    Stage.GROUPS: _groups,
    Stage.QUARANTINE: _quarantine,
    Stage.AUDIT: _audit,
    Stage.REST: _rest,
}
