"""How an operation leaves a job, and the state that it comes to rest in."""

from replay.books.books import Books
from replay.models import Item, ItemState, Operation, State


def resting_state(operation: Operation) -> State:
    if operation.doubt:
        return State.IN_DOUBT
    if operation.no_replay and operation.resting != State.DELIVERED:
        return State.NOT_REPLAYABLE
    return State(operation.resting)


def rest(books: Books, operation: Operation) -> None:
    operation.state, operation.changed_at = resting_state(operation), books.now


def let_go(books: Books, item: Item, operation: Operation, state: ItemState, reason: str | None) -> None:
    """Ends a reserved item without a delivery. After an unknown outcome, every such ending is in doubt."""
    if operation.doubt:
        state = ItemState.IN_DOUBT
    elif state in (ItemState.REJECTED, ItemState.FAILED) and operation.resting != State.DELIVERED:
        operation.resting = State(state.value)
    books.move(item, state, reason)
    rest(books, operation)


def deliver(books: Books, operation: Operation, item: Item | None) -> None:
    """`item` is the one that earned the delivery. It may have ended in doubt before."""
    operation.doubt, operation.resting, operation.delivered_at = False, State.DELIVERED, books.now
    rest(books, operation)
    if item is not None:
        books.move(item, ItemState.DELIVERED, "")


def begin_round(operation: Operation) -> None:
    """One more delivery is intended, so a late success of an earlier attempt no longer settles it."""
    operation.round += 1
    operation.closed_attempts = operation.attempts
