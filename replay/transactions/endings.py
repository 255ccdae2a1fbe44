"""How an operation leaves a job, and the state that it is then in."""

from datetime import datetime

from errors.logs.models import NOTHING_LOST, STANDS_APART, NoReplay
from replay.models import Item, ItemState, Operation, State
from replay.models.operations import DONE, Withheld
from replay.transactions.unit_of_work import UnitOfWork


def derived_state(operation: Operation) -> State:
    """Its state when no job holds it and nobody has dismissed it."""
    if operation.doubt:
        return State.IN_DOUBT
    if operation.base_state in DONE:
        return State(operation.base_state)
    if operation.no_replay:
        return State.NOT_REPLAYABLE
    if operation.work_state in NOTHING_LOST:
        return State.NOTHING_LOST
    return State.SUPERSEDED if operation.withheld == Withheld.SUPERSEDED else State(operation.base_state)


def is_undecided(operation: Operation) -> bool:
    """Whether news about its work can still change what becomes of it."""
    settled = operation.base_state in DONE or operation.work_state in STANDS_APART
    return not settled and operation.state != State.SENDING and operation.no_replay != NoReplay.ERASED


def reset_state(unit: UnitOfWork, operation: Operation) -> None:
    # A job's fix or new key lasts only while that job sends it, or it is in doubt.
    operation.rekeyed &= operation.doubt
    operation.state, operation.changed_at = derived_state(operation), unit.now


def release_item(
    unit: UnitOfWork, item: Item, operation: Operation, state: ItemState, reason: str | None
) -> None:
    """Ends a reserved item without a delivery. After an unknown outcome, every such ending is in doubt."""
    if operation.doubt:
        state = ItemState.IN_DOUBT
    elif state in (ItemState.REJECTED, ItemState.FAILED) and operation.base_state not in DONE:
        operation.base_state = State(state.value)
    unit.move(item, state, reason)
    reset_state(unit, operation)


def reconsider(unit: UnitOfWork, operation: Operation, reason: str = "") -> None:
    """After a change to what decides its state. With a reason, a job that waits to send it releases it."""
    if operation.state == State.PENDING:
        if reason:
            release_item(
                unit, unit.reservations([operation])[operation.id], operation, ItemState.SKIPPED, reason
            )
    elif operation.state not in (State.SENDING, State.DISMISSED, derived_state(operation)):
        reset_state(unit, operation)


def withhold(unit: UnitOfWork, operation: Operation, reason: str) -> None:
    """`reason` is a Withheld value, or empty to lift it."""
    if reason or operation.withheld:
        operation.withheld = str(reason)
        reconsider(unit, operation, operation.withheld)


def recover(unit: UnitOfWork, operation: Operation, *, at: datetime) -> None:
    """The user's own retry, or the request that made this one, has done the work."""
    if operation.doubt and operation.attempts:
        for item in unit.track(Item.objects.filter(operation=operation, state=ItemState.IN_DOUBT)):
            unit.move(item, ItemState.SKIPPED, "recovered")
    operation.doubt, operation.base_state, operation.delivered_at = False, State.RECOVERED, at
    operation.withheld = ""
    reconsider(unit, operation, "recovered")


def deliver(unit: UnitOfWork, operation: Operation, item: Item | None) -> None:
    """`item` is the one that earned the delivery. It may have ended in doubt before."""
    operation.doubt, operation.base_state, operation.delivered_at = False, State.DELIVERED, unit.now
    operation.withheld = ""
    reset_state(unit, operation)
    if item is not None:
        unit.move(item, ItemState.DELIVERED, "")


def begin_round(operation: Operation) -> None:
    """One more delivery is intended, so a late success of an earlier attempt no longer settles it."""
    operation.round += 1
    operation.closed_attempts = operation.attempts
