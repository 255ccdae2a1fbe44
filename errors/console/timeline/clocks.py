"""Notices a skewed clock. Times are never adjusted: the skew can be seen, but not measured."""

from collections.abc import Sequence
from datetime import timedelta

from django.utils.translation import gettext as _

from errors.logs.models import ErrorLog
from errors.mobile.models import Cause, MobileLog

TOLERANCE = timedelta(seconds=5)
# A phone that quotes no answer may have given up before the service did, but not by this much.
MAX_REQUEST = timedelta(minutes=2)


def clock_warning(log: ErrorLog | MobileLog) -> str:
    if log.bad_timestamp:
        claim = {"claimed": log.bad_timestamp}
        return _("Its clock said %(claimed)s, so the time of receipt is shown.") % claim
    if (lead := log.timestamp - log.received_at) > TOLERANCE:
        return _("Its clock runs ahead: it is dated %(span)s after it was received.") % {"span": span(lead)}
    return ""


def phone_clock_warning(log: MobileLog, server_logs: Sequence[ErrorLog]) -> str:
    """`server_logs` share its correlation id."""
    if warning := clock_warning(log):
        return warning
    failed_at = [each.timestamp for each in server_logs if not each.bad_timestamp and not each.replay_id]
    answered = bool(log.error_code or log.http_status)
    # An offline phone fails first, and reaches the service under the same id much later.
    if not failed_at or (log.cause != Cause.BACKEND and not answered):
        return ""
    if (lag := min(failed_at) - log.timestamp) > (TOLERANCE if answered else MAX_REQUEST):
        return _("Its clock seems slow: it is dated %(span)s before the service failed.") % {
            "span": span(lag)
        }
    if (lead := log.timestamp - max(failed_at)) > MAX_REQUEST and _quotes(log, server_logs):
        return _("Its clock seems fast: it is dated %(span)s after the service failed.") % {
            "span": span(lead)
        }
    return ""


def _quotes(log: MobileLog, server_logs: Sequence[ErrorLog]) -> bool:
    return bool(log.error_code) and any(each.error_code == log.error_code for each in server_logs)


def span(length: timedelta) -> str:
    seconds = length.total_seconds()
    if seconds < 1:
        return _("%(n)d ms") % {"n": round(seconds * 1000)}
    if seconds < 120:
        return _("%(n)d s") % {"n": round(seconds)}
    if seconds < 2 * 3600:
        return _("%(n)d min") % {"n": round(seconds / 60)}
    if seconds < 48 * 3600:
        return _("%(n)d h") % {"n": round(seconds / 3600)}
    return _("%(n)d d") % {"n": round(seconds / 86400)}
