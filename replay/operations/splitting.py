"""Takes logs that were folded by mistake out of an operation."""

from collections.abc import Collection

from django.utils.translation import gettext as _

from errors.access.actors import Actor
from errors.access.audit import audit
from errors.access.roles import Permission
from errors.core.problems import Conflict, Invalid
from errors.logs.recovery import recoveries_of, save_recoveries, with_state
from replay.books.books import open_books, recovery_of
from replay.books.rows import insert_rows
from replay.models import Operation, State
from replay.operations.requests import logs_of
from replay.operations.twins import Twin, add_twin, new_operation


def can_split(operation: Operation) -> bool:
    untouched = not (operation.attempts or operation.edited or operation.held)
    return operation.logs > 1 and untouched and operation.state in (State.OPEN, State.NOT_REPLAYABLE)


def split_operation(actor: Actor, operation_id: int, log_ids: Collection[int]) -> Operation:
    """Returns the new operation that these logs make. No existing preview holds it."""
    actor.require(Permission.MANAGE)
    with open_books(actor.application.pk) as books:
        [operation] = books.track([actor.get(Operation.objects.all(), pk=operation_id)])
        logs = [
            Twin(*row) for row in logs_of(operation).order_by("timestamp", "id").values_list(*Twin._fields)
        ]
        if not can_split(operation) or len(logs) != operation.logs:
            raise Conflict(
                _("Only an operation with several logs that was never sent or edited can be split.")
            )
        chosen = set(log_ids)
        if not chosen or not chosen < {log.id for log in logs}:
            raise Invalid(_("Choose some of the operation's logs, but not all."))
        parted = _folded([log for log in logs if log.id in chosen])
        insert_rows([parted])
        left = _folded([log for log in logs if log.id not in chosen])
        kept = {"id": operation.pk, "salt": operation.salt, "_state": operation._state}
        vars(operation).update(vars(left) | kept)
        books.flush()

        old = sorted(recoveries_of([operation.pk]), key=lambda row: (row.timestamp, row.log_id))
        new, counted = [], set()
        for row in old:
            owner = parted if row.log_id in chosen else operation
            moved = row._replace(operation_id=owner.pk, is_first=owner.pk not in counted)
            new.append(with_state(moved, recovery_of(owner.state, owner.resting), at=books.now))
            counted.add(owner.pk)
        save_recoveries(new, replacing=old)
        audit(actor, "operation.split", operation, after={"operation": parted.pk, "logs": sorted(chosen)})
    return parted


def _folded(logs: list[Twin]) -> Operation:
    operation = new_operation(logs[0])
    for log in logs[1:]:
        add_twin(operation, log)
    operation.logs, operation.received_at = len(logs), max(log.received_at for log in logs)
    return operation
