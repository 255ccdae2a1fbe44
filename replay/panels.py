"""What a log's page and API answer say about its replay."""

from typing import Any

from django.template.loader import render_to_string

from errors.base.access.actors import Actor
from errors.base.access.roles import Permission
from errors.base.web.pages import PageRequest
from errors.logs.models import ErrorLog
from replay.api.operation_serializers import ReplayAttemptSerializer
from replay.models import Operation
from replay.operations.display import Details, details_of
from replay.operations.identity import replay_id
from replay.reasons import explain


def log_panel(request: PageRequest, log: ErrorLog) -> str:
    actor = request.actor
    can = {"replay": actor.can(Permission.REPLAY), "manage": actor.can(Permission.MANAGE)}
    return render_to_string(
        "replay/log_panel.html", {"log": log, "details": _details(actor, log), "can": can}, request
    )


def log_replay(actor: Actor, log: ErrorLog) -> dict[str, Any]:
    """The operation's members are null for the moment between ingest and folding."""
    details = _details(actor, log)
    operation = details.operation if details else None
    return {
        "operation_id": operation and operation.pk,
        "operation_state": operation and operation.state,
        "replay_id": operation and replay_id(operation),
        "cannot_be_sent": explain(details.obstacle if details else log.no_replay),
        "why_not_automatic": explain(details.not_automatic if details else ""),
        "attempts": ReplayAttemptSerializer(details.attempts if details else [], many=True).data,
    }


def _details(actor: Actor, log: ErrorLog) -> Details | None:
    actor.require(Operation.access.view)
    operation = (
        Operation.objects.filter(pk=log.recovery.operation_id).first() if hasattr(log, "recovery") else None
    )
    return details_of(actor.application, operation) if operation else None
