"""Blanks a user's server logs, and what can be found only through them."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.contrib.postgres.functions import RandomUUID
from django.db.models import QuerySet

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import blank_values, scrubbed_columns
from errors.base.core.sql import lock_until_commit
from errors.base.masking import MASK
from errors.ingest.erased import erase_correlated
from errors.logs.models import ErrorLog, LogRecovery, NoReplay
from errors.logs.originals import unseal_original
from errors.privacy.erasers import erasers
from errors.privacy.expiry import readers
from errors.privacy.models import Erasure
from errors.search.erasure import reindex_logs

LOG_BATCH = 500
ORIGINAL_BATCH = 50


def logs_of(application: Application, user: Mentions) -> QuerySet[ErrorLog]:
    return ErrorLog.objects.filter(application=application, user_id=user.user_id)


def count_logs(application: Application, user: Mentions) -> int:
    theirs = logs_of(application, user)
    unnamed = replayed_logs(application, theirs.values("pk"))
    return theirs.count() + unnamed.count() + len(list(masked_logs_of(application, user)))


def replayed_logs(application: Application, log_ids: Iterable[Any]) -> QuerySet[ErrorLog]:
    """Logs that name no user, and were caused by a replay of these. They hold the same request."""
    operations = LogRecovery.objects.filter(log_id__in=log_ids).values("operation_id")
    joined = LogRecovery.objects.filter(operation_id__in=operations, series__from_replay=True)
    logs = ErrorLog.objects.filter(
        pk__in=list(joined.values_list("log_id", flat=True)), application=application
    )
    return logs.filter(user_id="").exclude(no_replay=NoReplay.ERASED)


def masked_logs_of(application: Application, user: Mentions) -> Iterator[int]:
    """The ids of logs whose `user_id` was stored as a mask. Only the sealed request says whose they are."""
    masked = ErrorLog.objects.filter(application=application, user_id=MASK, original__isnull=False)
    found = list(masked.order_by("timestamp").values_list("pk", "timestamp"))
    for start in range(0, len(found), ORIGINAL_BATCH):
        ids, times = zip(*found[start : start + ORIGINAL_BATCH], strict=True)
        batch = masked.filter(pk__in=ids, timestamp__range=(times[0], times[-1]))
        for log_id, sealed in batch.values_list("pk", "original"):
            if sealed and unseal_original(sealed).user_id == user.user_id:
                yield log_id


def unmask_user(erasure: Erasure, user: Mentions) -> bool:
    """Gives those logs their user back, for `blank_logs` to find."""
    ids = list(masked_logs_of(erasure.application, user))
    ErrorLog.objects.filter(user_id=MASK, pk__in=ids).update(user_id=user.user_id)
    return False


def blank_logs(erasure: Erasure, user: Mentions) -> bool:
    application = erasure.application
    theirs = logs_of(application, user).defer("message", "stack_trace", "extra", "payload", "original")
    logs = list(theirs[:LOG_BATCH])
    if not logs:
        return False
    wait_for_readers()
    # The next batch finds them.
    replayed_logs(application, [log.pk for log in logs]).update(user_id=user.user_id)
    for eraser in erasers():
        if eraser.with_logs:
            eraser.with_logs(application, user, logs)
    _rows(logs).update(**blank_values(ErrorLog, random=RandomUUID), no_replay=NoReplay.ERASED)
    scrub_logs(application, user, logs)
    # Last, because this blocks mobile ingest until the commit.
    erase_correlated(application, user, {log.correlation_id for log in logs}, at=erasure.requested_at)
    erasure.group_ids = sorted({*erasure.group_ids, *(log.group_id for log in logs)})
    erasure.logs += len(logs)
    erasure.rows_done += len(logs)
    return True


def scrub_logs(application: Application, user: Mentions, logs: list[ErrorLog]) -> None:
    """Takes the id out of the columns that a blanked log keeps, and the log's old words out of the index."""
    for name in scrubbed_columns(ErrorLog):
        for old in {getattr(log, name) for log in logs}:
            if (new := user.replace_in_route(old, own=True)) != old:
                _rows(logs).filter(**{name: old}).update(**{name: new})
    reindex_logs(application, logs)


def wait_for_readers() -> None:
    """Waits for feed readers: one that fetched a log before it was blanked could store its copy later."""
    for name in readers():
        lock_until_commit(f"feed {name}")


def _rows(logs: list[ErrorLog]) -> QuerySet[ErrorLog]:
    times = [log.received_at for log in logs]
    return ErrorLog.objects.filter(
        received_at__range=(min(times), max(times)), pk__in=[log.pk for log in logs]
    )
