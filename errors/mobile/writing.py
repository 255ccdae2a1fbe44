"""Stores mobile logs, and blames the backend for those that a server log explains, whichever came first."""

from collections.abc import Sequence

from django.db.models import Func, QuerySet

from errors.base.core.correlation import spellings
from errors.base.core.sql import lock_until_commit
from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog
from errors.mobile.blanking import blank_erased
from errors.mobile.causes import likely_cause
from errors.mobile.models import Cause, MobileLog
from errors.mobile.records import MobileRow
from errors.mobile.rollups import add_to_totals, mark_overflow, roll_up

MOBILE_FEED = Feed("mobile", expires=True)


class _InAnyCase(Func):
    """A row for the text as it is, one in small letters and one in capitals."""

    template = "unnest(ARRAY[%(expressions)s, lower(%(expressions)s), upper(%(expressions)s)])"


def lock_mobile_logs() -> None:
    """Every writer takes this. When a phone's log and its server log commit together, either the phone's
    writer sees the server log or the feed sees the phone's."""
    lock_until_commit("mobile logs")


def write_mobile_logs(rows: Sequence[MobileRow]) -> None:
    logs = [row.log for row in rows]
    lock_mobile_logs()
    for log in logs:
        log.pk, log.server_failed = None, False
    blank_erased(logs)
    check_server_logs(logs)
    mark_overflow(logs)
    for log in logs:
        log.counted = log.cause != Cause.APP or not log.correlation_id
    MobileLog.objects.bulk_create(logs, batch_size=500)
    roll_up(added=logs)
    add_to_totals([log for log in logs if log.counted])


def check_server_logs(logs: Sequence[MobileLog]) -> None:
    """Brings `server_failed` and `cause` up to date, in memory."""
    unexplained = {log.correlation_id for log in logs if log.correlation_id and not log.server_failed}
    failed = _correlation_ids(ErrorLog.objects.filter(correlation_id__in=spellings(*unexplained)))
    for log in logs:
        log.server_failed |= (log.application_id, log.correlation_id) in failed
        log.cause = likely_cause(log)


def follow_server_logs(server_logs: QuerySet[ErrorLog]) -> None:
    lock_mobile_logs()
    correlated = server_logs.exclude(correlation_id="").order_by()
    # Most server logs explain no phone's, so only those that may are read.
    in_any_case = correlated.values(spelled=_InAnyCase("correlation_id"))
    waiting = MobileLog.objects.filter(correlation_id__in=in_any_case, server_failed=False)
    if not (likely := list(waiting.defer("system_message", "extra"))):
        return
    spelled = spellings(*(log.correlation_id for log in likely))
    failed = _correlation_ids(correlated.filter(correlation_id__in=spelled))
    explained = [log for log in likely if (log.application_id, log.correlation_id) in failed]
    MobileLog.objects.filter(pk__in=[log.pk for log in explained]).update(server_failed=True)

    blamed = [log for log in explained if log.cause == Cause.APP]
    roll_up(removed=blamed)
    for log in blamed:
        log.cause = Cause.BACKEND
    roll_up(added=blamed)
    add_to_totals([log for log in blamed if not log.counted])
    MobileLog.objects.filter(pk__in=[log.pk for log in blamed]).update(cause=Cause.BACKEND, counted=True)


def _correlation_ids(logs: QuerySet[ErrorLog]) -> set[tuple[int, str]]:
    stored = logs.order_by().values_list("application_id", "correlation_id").distinct()
    return {(application_id, each) for application_id, spelled in stored for each in spellings(spelled)}
