"""Tells signed webhooks of recovered operations and finished jobs."""

from collections.abc import Iterator, Sequence
from typing import Any

from errors.base.access.models import Application
from errors.base.core.times import format_time
from errors.base.web.scope import public_link
from errors.logs.environments import environment_of
from errors.logs.models import ErrorLog, LogRecovery
from errors.logs.originals import unseal_original
from errors.reporting.alerts.events import Event, queue_events
from errors.reporting.alerts.kinds import EventType
from replay.models import Job, KeptRequest, Operation, State, Target

MAX_CORRELATION_IDS = 20


def announce_recovered(application_id: int, operations: Sequence[Operation]) -> None:
    if operations:
        queue_events(application_id, EventType.OPERATION_RECOVERED, map(_recovered, operations))


def announce_finished(job: Job) -> None:
    queue_events(job.application_id, EventType.JOB_FINISHED, _finished(job))


def environments_of(job: Job) -> list[str]:
    """Those that its targets take."""
    targets = Target.objects.filter(pk__in=job.target_ids).values_list("environments", flat=True)
    return sorted({environment_of(name) for listed in targets for name in listed or [""]})


def user_members(event_type: str, data: dict[str, Any]) -> dict[str, Any]:
    """Who to tell of a recovery. They are null once the user is erased."""
    if event_type != EventType.OPERATION_RECOVERED:
        return {}
    operation = Operation.objects.filter(pk=data["operation_id"]).first()
    correlation_ids = _correlation_ids(operation) if operation else []
    return {
        "user_id": (operation and operation.user_id) or None,
        "correlation_id": next(iter(correlation_ids), None),
        "correlation_ids": correlation_ids,
        "route": (operation and operation.route) or None,
    }


def _recovered(operation: Operation) -> Event:
    environment = environment_of(operation.environment)
    if operation.base_state == State.DELIVERED:
        recovered_by = "replay" if operation.attempts else "service"
    else:
        recovered_by = "caller" if operation.outer_id else "user"
    data = {
        "operation_id": operation.pk,
        "recovered_by": recovered_by,
        "service_name": operation.service_name,
        "environment": environment,
        "method": operation.method,
        "error_codes": list(filter(None, operation.error_codes)),
        "failed_at": format_time(operation.first_at),
        "recovered_at": operation.delivered_at and format_time(operation.delivered_at),
    }
    return Event(str(operation), data, [environment])


def _finished(job: Job) -> Iterator[Event]:
    environments = environments_of(job)
    data = {
        "job_id": job.pk,
        "automatic": job.automatic,
        "environments": environments,
        "counts": job.counts,
        "finished_at": job.finished_at and format_time(job.finished_at),
        "link": public_link(Application.objects.get(pk=job.application_id), "replay-job", job.pk),
    }
    yield Event(str(job), data, environments)


def _correlation_ids(operation: Operation) -> list[str]:
    """Of the user's own tries, the latest first."""
    tries = LogRecovery.objects.filter(operation_id=operation.pk).order_by("-timestamp", "-log_id")
    places = list(tries.values_list("log_id", "received_at")[:MAX_CORRELATION_IDS])
    logs = ErrorLog.objects.filter(
        id__in=[log_id for log_id, _ in places], received_at__in=[at for _, at in places], replay_id=""
    )
    found = list(logs.order_by("-timestamp", "-id").values_list("correlation_id", flat=True))
    kept = KeptRequest.objects.filter(operation=operation).first() if operation.held else None
    if kept and kept.original_shown:
        found.append(unseal_original(kept.original_shown).correlation_id)
    return list(dict.fromkeys(filter(None, found)))
