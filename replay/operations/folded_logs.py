"""What a log contributes to an operation, and which operation it belongs to."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from errors.ingest.work import OVERWRITES
from errors.logs.models import FORBIDS_REPLAY, STANDS_APART, Source, WorkState
from replay.models import Operation, State
from replay.models.operations import DERIVED_STATES, DONE, SEVERAL_HOSTS, Withheld
from replay.operations.identity import new_salt
from replay.transactions.endings import derived_state
from replay.transactions.rows import new_row
from replay.transport.wire import is_plain

FOLDING_WINDOW = timedelta(hours=24)
# How a key begins that a calling service derived. It does not come with the user's own retry.
DERIVED_KEY_PREFIX = "e44a7a00-"

# No other log of the operation can lift these.
_FINAL = (*FORBIDS_REPLAY, "erased")
# When an operation's logs differ, the value that comes first in this list wins.
_WORK_STATES = (
    WorkState.MAYBE_APPLIED,
    "",
    WorkState.INVALID,
    WorkState.NOT_FOUND,
    WorkState.READ,
    *STANDS_APART,
)


class FoldedLog(NamedTuple):
    """The columns of a log that folding reads."""

    id: int
    application_id: int
    series_id: int
    received_at: datetime
    timestamp: datetime
    fingerprint: UUID
    source: str
    no_replay: str
    service_name: str
    environment: str
    error_code: str
    route: str
    method: str
    user_id: str
    idempotency_key: str
    replay_id: str
    # Read them through `upgrading.read_folded_logs`, which fills these in for a log in format 1.
    request_key: UUID
    path_key: UUID | None
    started_at: datetime
    work_state: str
    caller: str
    host: str

    @property
    def is_dead_letter(self) -> bool:
        return self.source == Source.KAFKA


def new_operation(log: FoldedLog) -> Operation:
    """Unsaved, and without the log counted."""
    operation = new_row(
        Operation,
        application_id=log.application_id,
        first_at=log.started_at,
        last_at=log.started_at,
        received_at=log.received_at,
        salt=new_salt(),
        fingerprint=log.fingerprint,
        imported=log.source == Source.FILE,
        user_id=log.user_id,
        error_codes=[log.error_code],
        doubt=log.work_state == WorkState.MAYBE_APPLIED and not log.no_replay,
    )
    take_identity(operation, log)
    take_request(operation, log)
    operation.state = derived_state(operation)
    return operation


def take_identity(operation: Operation, log: FoldedLog) -> None:
    operation.request_key, operation.path_key = log.request_key, log.path_key
    operation.environment, operation.method, operation.host = log.environment, log.method, log.host
    operation.work_state, operation.caller = log.work_state, log.caller
    operation.has_key = bool(log.idempotency_key)
    operation.derived_key = log.idempotency_key.strip('"').startswith(DERIVED_KEY_PREFIX)


def take_request(operation: Operation, log: FoldedLog) -> None:
    operation.log_id, operation.log_received_at = log.id, log.received_at
    operation.log_timestamp, operation.no_replay = log.timestamp, log.no_replay
    operation.service_name, operation.route = log.service_name, log.route
    # A key that must be encoded for the header is not the one that the service has seen.
    operation.keyed = bool(log.idempotency_key) and is_plain(log.idempotency_key)
    operation.dead_letter = log.is_dead_letter
    operation.held = False
    operation.caller, operation.outer_id = log.caller, None


def operation_for(
    log: FoldedLog, same_request: Iterable[Operation], same_path: Sequence[Operation], *, by_host: bool
) -> Operation | None:
    """Logs arrive in any order, so a log fits if the operation would still span no more than the window."""
    fitting = [
        operation
        for operation in same_request
        if _apart_as(log.work_state) == _apart_as(operation.work_state)
        and operation.withheld != Withheld.DUPLICATE
        and not (by_host and operation.host != log.host)
        and (log.idempotency_key or (_fits(log, operation) and not _is_parted(log, operation, same_path)))
    ]
    return min(
        fitting,
        key=lambda each: (each.first_at > log.started_at, abs(log.started_at - each.first_at)),
        default=None,
    )


def _apart_as(work_state: str) -> str:
    return work_state if work_state in STANDS_APART else ""


def _fits(log: FoldedLog, operation: Operation) -> bool:
    closed_at = operation.last_at if operation.withheld == Withheld.SUPERSEDED else operation.delivered_at
    span = max(operation.last_at, log.started_at) - min(operation.first_at, log.started_at)
    return (closed_at is None or log.started_at <= closed_at) and span <= FOLDING_WINDOW


def _is_parted(log: FoldedLog, operation: Operation, same_path: Sequence[Operation]) -> bool:
    """Whether the user changed the path in another way between the two, as in on, off, on."""
    if log.method not in OVERWRITES:
        return False
    since, until = min(operation.last_at, log.started_at), max(operation.first_at, log.started_at)
    return any(
        since < moment < until
        for other in same_path
        if other.request_key != log.request_key and other.method in OVERWRITES
        for moment in (other.first_at, other.last_at)
    )


def fold_log(operation: Operation, log: FoldedLog) -> None:
    """The newest log gives the body, and the strictest policy wins."""
    operation.first_at = min(operation.first_at, log.started_at)
    operation.last_at = max(operation.last_at, log.started_at)
    operation.imported &= log.source == Source.FILE
    if log.error_code not in operation.error_codes:
        operation.error_codes = [*operation.error_codes, log.error_code]
    if log.host != operation.host:
        operation.host = SEVERAL_HOSTS
    operation.work_state = min(operation.work_state, log.work_state, key=_WORK_STATES.index)
    if operation.no_replay in _FINAL:
        return
    had_no_request = bool(operation.no_replay)
    if log.no_replay in _FINAL:
        operation.no_replay = log.no_replay
    elif not log.no_replay and (had_no_request or _may_replace_body(operation, log)):
        take_request(operation, log)
    if (operation.work_state if had_no_request else log.work_state) == WorkState.MAYBE_APPLIED:
        raise_doubt(operation)
    if operation.state in DERIVED_STATES:
        operation.state = derived_state(operation)


def raise_doubt(operation: Operation) -> None:
    """The service has done a part of the work. That matters only while the request could still be sent."""
    operation.work_state = WorkState.MAYBE_APPLIED
    operation.doubt |= not operation.no_replay and operation.base_state not in DONE


def _may_replace_body(operation: Operation, log: FoldedLog) -> bool:
    # What may have been applied can only be sent again as it was.
    fixed = operation.doubt or operation.edited or operation.state in (State.SENDING, *DONE)
    return not fixed and (log.timestamp, log.id) > (operation.log_timestamp, operation.log_id)
