"""What a log contributes to an operation, and which operation it belongs to."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from errors.logs.models import FORBIDS_REPLAY, Source
from replay.books.endings import resting_state
from replay.models import Operation, State
from replay.operations.identity import new_salt
from replay.transport.wire import is_plain

TWIN_WINDOW = timedelta(hours=24)

# No twin can lift these.
_FINAL = (*FORBIDS_REPLAY, "erased")
_UNDECIDED = (State.OPEN, State.REJECTED, State.FAILED, State.NOT_REPLAYABLE)


class Twin(NamedTuple):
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
    error_code: str
    route: str
    user_id: str
    idempotency_key: str
    replay_id: str

    @property
    def is_dead_letter(self) -> bool:
        return self.source == Source.KAFKA


def new_operation(log: Twin) -> Operation:
    """Unsaved, and without the log counted."""
    operation = Operation(
        application_id=log.application_id,
        first_at=log.timestamp,
        last_at=log.timestamp,
        received_at=log.received_at,
        salt=new_salt(),
        fingerprint=log.fingerprint,
        imported=log.source == Source.FILE,
        state=State.NOT_REPLAYABLE if log.no_replay else State.OPEN,
        user_id=log.user_id,
        error_codes=[log.error_code],
    )
    take_request(operation, log)
    return operation


def take_request(operation: Operation, log: Twin) -> None:
    operation.log_id, operation.log_received_at = log.id, log.received_at
    operation.log_timestamp, operation.no_replay = log.timestamp, log.no_replay
    operation.service_name, operation.route = log.service_name, log.route
    # A key that must be encoded for the header is not the one that the service has seen.
    operation.keyed = bool(log.idempotency_key) and is_plain(log.idempotency_key)
    operation.dead_letter = log.is_dead_letter
    operation.held = False


def operation_for(log: Twin, same_fingerprint: Iterable[Operation]) -> Operation | None:
    """Twins arrive in any order, so a log fits if the operation would still span no more than the window."""
    fitting = [operation for operation in same_fingerprint if log.idempotency_key or _fits(log, operation)]
    return min(
        fitting,
        key=lambda each: (each.first_at > log.timestamp, abs(log.timestamp - each.first_at)),
        default=None,
    )


def _fits(log: Twin, operation: Operation) -> bool:
    after_delivery = operation.delivered_at is not None and log.timestamp > operation.delivered_at
    span = max(operation.last_at, log.timestamp) - min(operation.first_at, log.timestamp)
    return not after_delivery and span <= TWIN_WINDOW


def add_twin(operation: Operation, log: Twin) -> None:
    """The newest log gives the body, and the strictest policy wins."""
    operation.first_at = min(operation.first_at, log.timestamp)
    operation.last_at = max(operation.last_at, log.timestamp)
    operation.imported &= log.source == Source.FILE
    if log.error_code not in operation.error_codes:
        operation.error_codes = [*operation.error_codes, log.error_code]
    if operation.no_replay in _FINAL:
        return
    if log.no_replay in _FINAL:
        operation.no_replay = log.no_replay
    elif not log.no_replay and (operation.no_replay or _may_replace_body(operation, log)):
        take_request(operation, log)
    if operation.state in _UNDECIDED:
        operation.state = resting_state(operation)


def _may_replace_body(operation: Operation, log: Twin) -> bool:
    # What may have been applied can only be sent again as it was.
    fixed = operation.doubt or operation.edited or operation.state in (State.SENDING, State.DELIVERED)
    return not fixed and (log.timestamp, log.id) > (operation.log_timestamp, operation.log_id)
