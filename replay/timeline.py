"""Adds replay attempts to a timeline."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from errors.console.timeline.events import Event
from errors.logs.models import ErrorLog, LogRecovery
from replay.models import Attempt
from replay.templatetags.replaying import tone


def events(logs: Sequence[ErrorLog], limit: int) -> list[Event]:
    """The newest attempts at the logs' operations, whichever of an operation's logs gave the request."""
    correlation_ids = {log.pk: log.correlation_id for log in logs}
    joined = LogRecovery.objects.filter(log_id__in=correlation_ids).order_by("timestamp")
    operations = {
        each: correlation_ids[log_id] for each, log_id in joined.values_list("operation_id", "log_id")
    }
    attempts = Attempt.objects.filter(operation_id__in=operations).defer("answer").order_by("-started_at")
    return [_event(attempt, operations[attempt.operation_id]) for attempt in attempts[:limit]]


def _event(attempt: Attempt, correlation_id: str) -> Event:
    facts = [
        f"HTTP {attempt.status}" if attempt.status else attempt.kind,
        attempt.error_code,
        _("job %(id)s") % {"id": attempt.job_id},
    ]
    return Event(
        kind="replay",
        id=attempt.pk,
        timestamp=attempt.started_at,
        correlation_id=correlation_id,
        members={
            "operation_id": attempt.operation_id,
            "job_id": attempt.job_id,
            "attempt": attempt.number,
            "outcome": attempt.outcome,
            "http_status": attempt.status,
            "error_code": attempt.error_code,
            "duration_ms": attempt.duration_ms,
        },
        heading=_("Replay, attempt %(number)s") % {"number": attempt.number},
        verdict=(attempt.get_outcome_display(), tone(attempt.outcome)),
        facts=list(filter(None, facts)),
        page=("operation", attempt.operation_id),
    )
