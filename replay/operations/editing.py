"""Changes one operation's body. The original stays where it is."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from errors.access.actors import Actor
from errors.access.audit import audit
from errors.access.roles import Permission
from errors.core.problems import Conflict, Invalid, Unusable
from replay.books.books import open_books
from replay.fixes import Fix, InvalidFix, NotApplicable, parse_fix
from replay.models import KeptRequest, Operation, State
from replay.operations.bodies import can_change, keep_edits, patched, retyped
from replay.operations.requests import Body, Request, requests_of

EDITABLE = (State.OPEN, State.PENDING, State.REJECTED, State.FAILED)


@dataclass(frozen=True)
class Edit:
    """A patch, or else the whole masked body as it should be."""

    patch: bytes | None = None
    text: bytes = b""
    # The revision that the person saw, to notice someone else's edit.
    revision: int | None = None


def read_fix(patch: bytes) -> Fix:
    try:
        return parse_fix(patch)
    except InvalidFix as error:
        raise Invalid(str(error)) from error


def is_editable(operation: Operation) -> bool:
    return operation.state in EDITABLE and not operation.doubt and not operation.no_replay


def editable_request(operation: Operation) -> Request:
    if operation.doubt:
        raise Conflict(_("It may have been applied, so it cannot be edited until that is settled."))
    request = requests_of([operation]).get(operation.pk)
    if request is None or not is_editable(operation):
        raise Conflict(_("Only an operation that can still be sent can be edited."))
    return request


def try_edit(actor: Actor, operation: Operation, edit: Edit) -> tuple[Request, Body]:
    """The request as it is, and the body that the edit would give. Saves nothing."""
    actor.require(Permission.REPLAY)
    request, masker = editable_request(operation), actor.application.masker()
    if edit.revision not in (None, operation.revision):
        raise Conflict(_("Someone else has edited it meanwhile. Open it again."))
    if not can_change(operation):
        raise Conflict(_("It has been edited too many times."))
    try:
        if edit.patch is None:
            return request, retyped(request, edit.text, masker)
        return request, patched(request, read_fix(edit.patch), masker)
    except NotApplicable as error:
        raise Unusable(_("The edit cannot be applied: %(reason)s.") % {"reason": error}) from error


def edit_operation(actor: Actor, operation_id: int, edit: Edit) -> Operation:
    seen = actor.get(Operation.objects.all(), pk=operation_id)
    # A large body takes a while, so it is worked out before the lock is taken.
    request, body = try_edit(actor, seen, edit)
    with open_books(actor.application.pk) as books:
        operation = books.load(Operation, [operation_id])[operation_id]
        if not is_editable(operation) or (operation.revision, operation.log_id) != (
            seen.revision,
            seen.log_id,
        ):
            raise Conflict(_("Someone else has edited it meanwhile. Open it again."))
        if body != request.body:
            keep_edits([(operation, body)])
            _audit(actor, "operation.edit", operation, before=request.body.exact, after=body.exact)
    return operation


def undo_edits(actor: Actor, operation_id: int) -> Operation:
    actor.require(Permission.REPLAY)
    with open_books(actor.application.pk) as books:
        [operation] = books.track([actor.get(Operation.objects.all(), pk=operation_id)])
        request = editable_request(operation)
        if operation.edited:
            # The original's key is in use again, and may be as old as the operation.
            operation.edited, operation.key_sent_at = (
                False,
                operation.first_at if operation.attempts else None,
            )
            KeptRequest.objects.filter(operation=operation).update(edited=None, edited_shown=None)
            _audit(actor, "operation.unedit", operation, before=request.body.exact, after=request.exact.body)
    return operation


def _audit(actor: Actor, action: str, operation: Operation, *, before: bytes, after: bytes) -> None:
    # The audit log outlives an erasure, so it gets sizes and no payload.
    changed = {"bytes": len(after), "revision": operation.revision if operation.edited else 0}
    audit(actor, action, operation, before={"bytes": len(before)}, after=changed)
