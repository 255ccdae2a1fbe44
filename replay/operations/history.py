"""The body that each attempt sent, masked."""

from typing import NamedTuple

from django.db.models import BinaryField, Func

from replay.models import Attempt, Operation, Revision
from replay.operations.display import MAX_SHOWN, Details
from replay.operations.requests import key_for, logs_of


class Sent(NamedTuple):
    attempt: Attempt
    # "original", "edit" or "fix"; empty if its body is no longer kept.
    origin: str
    # The first MAX_SHOWN bytes.
    body: bytes | None
    is_cut: bool
    idempotency_key: str


def history_of(details: Details) -> list[Sent]:
    """Newest first."""
    operation, attempts, request = details.operation, details.attempts, details.request
    log_ids = {each.pk: _log_id(operation, each) for each in attempts if not each.revision}
    originals: dict[int | None, tuple[str, bytes]] = {}
    if request:
        originals[operation.log_id] = ("original", request.shown.body)
    if others := {each for each in log_ids.values() if each and each not in originals}:
        logs = logs_of(operation).filter(id__in=others, payload__isnull=False)
        originals |= {each: ("original", head) for each, head in logs.values_list("id", _head("payload"))}
    rows = Revision.objects.filter(operation=operation, number__in={each.revision for each in attempts} - {0})
    revisions = {
        number: ("edit" if is_edit else "fix", head)
        for number, is_edit, head in rows.values_list("number", "is_edit", _head("shown"))
    }
    history = []
    for attempt in attempts:
        kept = revisions.get(attempt.revision) if attempt.revision else originals.get(log_ids[attempt.pk])
        origin, body = kept or ("", b"")
        key = (
            key_for(operation, request.shown, attempt.revision)
            if request and not operation.dead_letter
            else ""
        )
        head = bytes(body[:MAX_SHOWN]) if kept else None
        history.append(Sent(attempt, origin, head, len(body) > MAX_SHOWN, key))
    return history


def _log_id(operation: Operation, attempt: Attempt) -> int | None:
    """An attempt that did not record its log sent the present one, unless that arrived later."""
    return attempt.log_id or (operation.log_id if operation.log_received_at < attempt.started_at else None)


def _head(column: str) -> Func:
    return Func(column, 1, MAX_SHOWN + 1, function="substring", output_field=BinaryField())
