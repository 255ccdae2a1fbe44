"""What a person decides about operations: dismissing them, and settling doubt. Each decision has a reason."""

from collections.abc import Callable, Collection, Mapping

from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict, Invalid, NotFound
from errors.base.core.text import clean
from errors.logs.models import WorkState
from replay.models import Item, ItemState, Operation, State
from replay.models.operations import SETTLED
from replay.operations.listing import filtered
from replay.transactions.endings import deliver, release_item, reset_state
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction

MAX_AT_ONCE = 5000
MAX_REASON = 500

_DISMISSIBLE = (State.OPEN, State.PENDING, State.REJECTED, State.FAILED, State.IN_DOUBT)

Change = Callable[[UnitOfWork, list[Operation]], None]


def stated_reason(actor: Actor, reason: str) -> str:
    if not reason.strip():
        raise Invalid(_("Give a reason."))
    return clean(actor.application.masker().mask_text(reason.strip()), MAX_REASON)


def dismissible(actor: Actor, parameters: Mapping[str, str], *, up_to_id: int | None = None) -> list[int]:
    """The oldest matches of the list's filters that one call can dismiss.

    Operations in doubt are among them only when the filter asks for exactly those.
    """
    rows, state = filtered(actor.application, parameters), parameters.get("state")
    # PostgreSQL would read every settled operation to find that none is dismissible.
    if state in SETTLED:
        return []
    rows = rows.filter(state__in=_DISMISSIBLE, doubt=state == State.IN_DOUBT)
    rows = rows if up_to_id is None else rows.filter(id__lte=up_to_id)
    return list(rows.order_by("id").values_list("id", flat=True)[:MAX_AT_ONCE])


def dismiss_matching(
    actor: Actor, parameters: Mapping[str, str], reason: str, *, up_to_id: int | None = None
) -> list[int]:
    if not (ids := dismissible(actor, parameters, up_to_id=up_to_id)):
        raise Conflict(_("None of these operations is in a state that allows this."))
    states = [state for state in _DISMISSIBLE if state != State.IN_DOUBT or parameters.get("state") == state]
    return decide(actor, "dismiss", ids, states, reason, _dismiss)


def with_stored_answers(application: Application, operation_ids: Collection[int]) -> set[int]:
    """Those in doubt because their target answers the key with a failure that it has stored."""
    items = Item.objects.filter(
        operation_id__in=operation_ids,
        operation__application=application,
        operation__state=State.IN_DOUBT,
        state=ItemState.IN_DOUBT,
    )
    latest = items.order_by("operation_id", "-attempt_id").distinct("operation_id")
    return {
        each for each, reason in latest.values_list("operation_id", "reason") if reason == "stored_answer"
    }


def dismiss(actor: Actor, operation_ids: Collection[int], reason: str) -> list[int]:
    """Like the others here, returns the ids that it changed, and leaves those in other states alone."""
    return decide(actor, "dismiss", operation_ids, _DISMISSIBLE, reason, _dismiss)


def _dismiss(unit: UnitOfWork, operations: list[Operation]) -> None:
    items = unit.reservations(operations)
    for operation in operations:
        if item := items.get(operation.pk):
            release_item(unit, item, operation, ItemState.SKIPPED, "dismissed")
        operation.state, operation.changed_at = State.DISMISSED, unit.now


def undismiss(actor: Actor, operation_ids: Collection[int], reason: str) -> list[int]:
    def change(unit: UnitOfWork, operations: list[Operation]) -> None:
        for operation in operations:
            reset_state(unit, operation)

    return decide(actor, "undismiss", operation_ids, [State.DISMISSED], reason, change)


def mark_applied(actor: Actor, operation_ids: Collection[int], reason: str) -> list[int]:
    def change(unit: UnitOfWork, operations: list[Operation]) -> None:
        doubted = Item.objects.filter(operation__in=operations, state=ItemState.IN_DOUBT).order_by(
            "attempt_id"
        )
        latest = {item.operation_id: item for item in unit.track(doubted)}
        for operation in operations:
            deliver(unit, operation, latest.get(operation.pk))

    return decide(actor, "applied", operation_ids, [State.IN_DOUBT], reason, change)


def mark_not_applied(
    actor: Actor, operation_ids: Collection[int], reason: str, *, keep_back: bool = True
) -> list[int]:
    """They may be edited and sent again: with `keep_back`, only by a person. A late success settles them."""

    def change(unit: UnitOfWork, operations: list[Operation]) -> None:
        for item in unit.track(Item.objects.filter(operation__in=operations, state=ItemState.IN_DOUBT)):
            unit.move(item, ItemState.FAILED, "not_applied")
        for operation in operations:
            operation.doubt, operation.base_state = False, State.FAILED
            if operation.work_state == WorkState.MAYBE_APPLIED:
                operation.work_state = ""
            operation.round += 1
            operation.kept_back |= keep_back
            reset_state(unit, operation)

    return decide(actor, "not_applied", operation_ids, [State.IN_DOUBT], reason, change)


def decide(
    actor: Actor, action: str, ids: Collection[int], states: Collection[str], reason: str, change: Change
) -> list[int]:
    actor.require(Operation.access.change)
    reason = stated_reason(actor, reason)
    if not 0 < len(ids) <= MAX_AT_ONCE:
        raise Invalid(_("Choose from 1 to %(most)s operations.") % {"most": MAX_AT_ONCE})
    with replay_transaction(actor.application.pk) as unit:
        found = unit.track(Operation.objects.filter(application=actor.application, id__in=ids))
        if len(found) < len(set(ids)):
            raise NotFound(_("This application has no such item."))
        operations = [operation for operation in found if operation.state in states]
        if not operations:
            raise Conflict(_("None of these operations is in a state that allows this."))
        before = {str(operation.pk): operation.state for operation in operations}
        change(unit, operations)
        for operation in operations:
            operation.note = reason
        after = {str(operation.pk): operation.state for operation in operations}
        subject = operations[0] if len(operations) == 1 else f"{len(operations)} operations"
        audit(actor, f"operation.{action}", subject, before=before, after=after, reason=reason)
    return [operation.pk for operation in operations]
