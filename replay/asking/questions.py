"""What the service is told about an operation, so that it can find the work in its own data."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from django.db.models import F

from errors.ingest.intake import Refused
from errors.ingest.records import object_members
from errors.logs.headers import tenant_headers
from errors.logs.models import ErrorLog, WorkState
from replay.models import Attempt, Operation
from replay.operations.identity import replay_id
from replay.operations.requests import each_request, key_for
from replay.transport.exceptions import RefusedError
from replay.transport.headers import check_unmasked, original_headers
from replay.transport.target import HttpTarget
from replay.transport.wire import header_value


class _Try(NamedTuple):
    correlation_id: str
    may_have_applied: bool
    guarded: bool


def questions_about(target: HttpTarget, operations: Sequence[Operation]) -> list[dict[str, Any]]:
    """Leaves out one whose request or tenant is not known, since a "no" about it would prove nothing."""
    revisions, tries = sent_revisions(operations), tries_of(operations)
    questions = []
    for operation, request in each_request(operations):
        if request is None:
            continue
        original = request.exact
        try:
            headers = _tenant(target, original.headers)
        except RefusedError:
            continue
        sent_keys = {header_value(key_for(operation, original, each)) for each in revisions[operation.pk]}
        logs = tries[operation.pk]
        questions.append(
            {
                "replay_id": replay_id(operation),
                "idempotency_keys": sorted({original.idempotency_key, *sent_keys} - {""}),
                "correlation_ids": sorted(
                    {original.correlation_id, *(log.correlation_id for log in logs)} - {""}
                ),
                "user_id": original.user_id,
                "method": original.method.upper() or "POST",
                "endpoint": original.endpoint,
                "headers": headers,
                "first_at": operation.first_at.isoformat(),
                "guarded": is_guarded(operation, logs),
            }
        )
    return questions


def _tenant(target: HttpTarget, logged: dict[str, str]) -> dict[str, str]:
    sent = original_headers(
        logged, tenant_names=target.tenant_headers, extra_names=(), host=target.serves_hosts
    )
    tenant = tenant_headers(sent, target.tenant_headers) | ({"host": sent["host"]} if "host" in sent else {})
    check_unmasked(tenant)
    return tenant


def sent_revisions(operations: Sequence[Operation]) -> dict[int, set[int]]:
    found = defaultdict(set)
    attempts = Attempt.objects.filter(operation__in=operations)
    for operation_id, revision in attempts.values_list("operation_id", "revision").distinct():
        found[operation_id].add(revision)
    return found


def tries_of(operations: Sequence[Operation]) -> dict[int, set[_Try]]:
    """Any of a user's tries may be the one that was applied."""
    found = defaultdict(set)
    logs = ErrorLog.objects.filter(
        recovery__operation_id__in=[operation.pk for operation in operations],
        received_at=F("recovery__received_at"),
    )
    for operation_id, correlation_id, work_state, extra in logs.values_list(
        "recovery__operation_id", "correlation_id", "work_state", "extra"
    ).distinct():
        guarded = False
        with suppress(Refused):
            guarded = object_members(extra.encode() or None, "extra").get("guarded") == b"true"
        found[operation_id].add(_Try(correlation_id, work_state == WorkState.MAYBE_APPLIED, guarded))
    return found


def is_guarded(operation: Operation, tries: set[_Try]) -> bool:
    """Whether its logs say that the service's stored key tells all: no try did work apart from its key."""
    partial = [each.guarded for each in tries if each.may_have_applied]
    if partial or operation.work_state == WorkState.MAYBE_APPLIED:
        return bool(partial) and all(partial)
    return any(each.guarded for each in tries)
