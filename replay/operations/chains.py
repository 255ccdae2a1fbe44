"""One action that failed in several services. Only the outermost request is sent, since it calls the rest."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import id_array
from errors.ingest.task_messages import TASK
from errors.ingest.work import MAX_DURATION
from replay.models import Operation, State
from replay.models.operations import DONE, Withheld
from replay.transactions.endings import is_undecided, recover, withhold
from replay.transactions.unit_of_work import UnitOfWork

# Allows for the services' clocks, and for logs that do not say when their request began.
MOMENTS = timedelta(seconds=30)

_OURS = (
    "",
    Withheld.DUPLICATE,
    Withheld.OUTER,
    Withheld.OUTER_STUCK,
    Withheld.ENTRY_POINT,
    Withheld.CALL_SENT,
)
_ON_ITS_WAY = (State.OPEN, State.PENDING, State.SENDING, State.REJECTED, State.FAILED)


class _Failure(NamedTuple):
    service_name: str
    caller: str
    is_task: bool
    # None until its log is folded.
    operation: Operation | None


def apply_chains(unit: UnitOfWork, operations: Sequence[Operation]) -> None:
    operations = [each for each in operations if _is_bound(each)]
    chained = _chained_failures(unit, operations)
    unit.load(Operation, [each.outer_id for each in operations if each.outer_id])
    for operation in operations:
        # A held operation's logs have expired, so it keeps what was found before they did.
        if not operation.held or operation.outer_id or operation.entry_point:
            _apply(unit, operation, chained.get(operation.log_id, []))


def chained_services(operations: Sequence[Operation]) -> set[str]:
    """Of these operations, and of the failures around them that name no caller."""
    around = {
        name for _, name, caller, method, _ in _chained_rows(operations) if not caller and method != TASK
    }
    return around | {operation.service_name for operation in operations}


def mark_entry_point(unit: UnitOfWork, operations: Sequence[Operation], service_name: str) -> int:
    """Among these and the failures around them. Returns how many it marked."""
    around = [each.operation for others in _chained_failures(unit, operations).values() for each in others]
    entries = {
        each.id: each
        for each in (*operations, *around)
        if each and each.service_name == service_name and not (each.caller or each.entry_point)
    }
    for entry in entries.values():
        entry.entry_point = True
    apply_chains(unit, list(entries.values()))
    return len(entries)


def _is_bound(operation: Operation) -> bool:
    return is_undecided(operation) and operation.withheld in _OURS and operation.overruled_at is None


def _apply(unit: UnitOfWork, operation: Operation, others: list[_Failure]) -> None:
    others = [each for each in others if each.operation is not operation]
    # Nothing waits for a task, so it is never an unnamed call or caller: it is work of its own.
    is_placed = operation.caller or operation.is_task
    unnamed = [] if is_placed else [each for each in others if not (each.caller or each.is_task)]
    if operation.caller:
        outers = [each for each in others if each.service_name == operation.caller]
    else:
        outers = [each for each in unnamed if each.operation and each.operation.entry_point]
    if operation.entry_point or operation.withheld == Withheld.DUPLICATE:
        outers = []
    if outer := next((each.operation for each in outers if each.operation), None):
        operation.outer_id = outer.id
    if operation.outer_id or outers:
        _follow_outer(unit, operation)
    elif unnamed and not operation.entry_point:
        withhold(unit, operation, Withheld.ENTRY_POINT)
    else:
        named = [each for each in others if each.caller == operation.service_name != operation.caller]
        _withhold_caller(unit, operation, [each.operation for each in (*named, *unnamed) if each.operation])


def _follow_outer(unit: UnitOfWork, operation: Operation) -> None:
    outer = unit.load(Operation, [operation.outer_id or 0]).get(operation.outer_id or 0)
    if outer and outer.base_state in DONE and not operation.doubt:
        recover(unit, operation, at=outer.delivered_at or unit.now)
    elif operation.withheld == Withheld.DUPLICATE:
        return
    elif operation.outer_id is None or (outer and outer.state in _ON_ITS_WAY):
        withhold(unit, operation, Withheld.OUTER)
    else:
        withhold(unit, operation, Withheld.OUTER_STUCK)


def _withhold_caller(unit: UnitOfWork, outer: Operation, calls: list[Operation]) -> None:
    """Withholds the caller if one of its calls may have been replayed: that call would be made twice."""
    sent = any(
        each.doubt or each.base_state == State.DELIVERED or each.state == State.SENDING for each in calls
    )
    withhold(unit, outer, Withheld.CALL_SENT if sent else "")
    for call in calls:
        if _is_bound(call) and not call.entry_point:
            call.outer_id = call.outer_id or outer.id
            _follow_outer(unit, call)


def _chained_failures(unit: UnitOfWork, operations: Sequence[Operation]) -> dict[int, list[_Failure]]:
    """By the id of the log that gives each operation's request, nearest in time first."""
    rows, found = _chained_rows(operations), defaultdict(list)
    others = unit.load(Operation, {operation_id for *_, operation_id in rows if operation_id})
    for log_id, service_name, caller, method, operation_id in rows:
        found[log_id].append(_Failure(service_name, caller, method == TASK, others.get(operation_id)))
    return found


def _chained_rows(operations: Sequence[Operation]) -> list[tuple[Any, ...]]:
    if not operations:
        return []
    received = [operation.log_received_at for operation in operations]
    where = {
        "ids": id_array(operation.log_id for operation in operations),
        "since": min(received),
        "until": max(received),
        "others_since": min(operation.log_timestamp for operation in operations) - MAX_DURATION,
        "slack": MOMENTS,
    }
    return run_prepared_sql(__package__, "chained_failures", where)
