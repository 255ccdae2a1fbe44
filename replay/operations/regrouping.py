"""Makes several operations of one whose logs were separate actions."""

from collections.abc import Sequence

from errors.logs.recovery import recoveries_of, save_recoveries, with_state
from replay.models import Operation
from replay.models.operations import DERIVED_STATES, DONE, State
from replay.operations.folded_logs import FoldedLog, fold_log, new_operation
from replay.transactions.rows import insert_rows
from replay.transactions.unit_of_work import UnitOfWork, recovery_of

# What a person decided holds for every part.
_DECIDED = ("kept_back", "entry_point", "note")


def can_split(operation: Operation) -> bool:
    changed = operation.attempts or operation.edited or operation.held or operation.base_state in DONE
    return operation.logs > 1 and not changed and operation.state in (*DERIVED_STATES, State.IN_DOUBT)


def is_untouched(operation: Operation, logs: Sequence[FoldedLog]) -> bool:
    """Whether only its logs have shaped it: no send, edit or success has."""
    return can_split(operation) and len(logs) == operation.logs


def regroup(unit: UnitOfWork, operation: Operation, groups: Sequence[Sequence[FoldedLog]]) -> list[Operation]:
    """`operation` keeps the first group. Returns the new ones, which no existing preview holds."""
    decided = {name: getattr(operation, name) for name in _DECIDED}
    left, *parted = (_folded(logs, decided) for logs in groups)
    insert_rows(parted)
    kept = {name: vars(operation)[name] for name in ("id", "salt", "revision", "_state")}
    vars(operation).update(vars(left) | kept)
    unit.flush()

    owners = {log.id: owner for owner, logs in zip([operation, *parted], groups, strict=True) for log in logs}
    old = sorted(recoveries_of([operation.pk]), key=lambda row: (row.timestamp, row.log_id))
    new, counted = [], set()
    for row in old:
        owner = owners[row.log_id]
        moved = row._replace(operation_id=owner.pk, is_first=owner.pk not in counted)
        new.append(with_state(moved, recovery_of(owner.state, owner.base_state), at=unit.now))
        counted.add(owner.pk)
    save_recoveries(new, replacing=old)
    return unit.track(parted)


def _folded(logs: Sequence[FoldedLog], decided: dict[str, object]) -> Operation:
    operation = new_operation(logs[0])
    for log in logs[1:]:
        fold_log(operation, log)
    operation.logs, operation.received_at = len(logs), max(log.received_at for log in logs)
    vars(operation).update(decided)
    return operation
