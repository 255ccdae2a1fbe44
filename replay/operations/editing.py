"""Changes one operation's body. The original stays where it is."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from errors.base.access.actors import COMMAND_LINE, Actor
from errors.base.access.audit import audit
from errors.base.access.models import Application, AuditEntry
from errors.base.core.problems import Conflict, Forbidden, Invalid, Unusable
from errors.base.core.text import clean
from replay.fixes import Fix, InvalidFix, NotApplicable, parse_fix
from replay.models import ItemState, Operation, State
from replay.operations.bodies import patched, retyped
from replay.operations.decisions import stated_reason
from replay.operations.display import body_diff
from replay.operations.requests import Request, requests_of
from replay.operations.revisions import Body, can_change, last_edits, new_revision
from replay.operations.rules import Rules
from replay.transactions.endings import release_item
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction

_KEY = "key "

MAX_AUDITED_LINES = 100
MAX_AUDITED_LINE = 300
_SIGNS = {"same": "  ", "removed": "- ", "added": "+ "}
EDITABLE = (State.OPEN, State.PENDING, State.REJECTED, State.FAILED, State.NOTHING_LOST)


@dataclass(frozen=True)
class Edit:
    """A patch, or else the whole masked body as it should be."""

    patch: bytes | None = None
    text: bytes = b""
    # The revision that the person saw, to notice someone else's edit.
    revision: int | None = None
    # The log that gave the body that they saw, to notice a newer one.
    log_id: int | None = None
    reason: str = ""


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
    actor.require(Operation.access.change)
    request, masker = editable_request(operation), actor.application.masker()
    if edit.revision not in (None, operation.revision):
        raise Conflict(_("Someone else has edited it meanwhile. Open it again."))
    if edit.log_id not in (None, operation.log_id):
        raise Conflict(_("A newer log has replaced its payload meanwhile. Open it again."))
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
    with replay_transaction(actor.application.pk) as unit:
        operation = unit.load(Operation, [operation_id])[operation_id]
        if not is_editable(operation) or (operation.revision, operation.log_id) != (
            seen.revision,
            seen.log_id,
        ):
            raise Conflict(_("Someone else has edited it meanwhile. Open it again."))
        if body != request.body:
            # The original is better sent under its own key, which the target may know.
            is_original = body.exact == request.exact.body
            _save(actor, unit, operation, request, None if is_original else body, edit.reason)
    return operation


def undo_edits(actor: Actor, operation_id: int) -> Operation:
    actor.require(Operation.access.change)
    with replay_transaction(actor.application.pk) as unit:
        [operation] = unit.track([actor.get(Operation.objects.all(), pk=operation_id)])
        request = editable_request(operation)
        if operation.edited:
            _save(actor, unit, operation, request, None, "")
    return operation


def approve_edit(actor: Actor, operation_id: int, *, revision: int | None = None) -> Operation:
    """A later edit needs its own approval."""
    actor.require(Operation.access.change)
    with replay_transaction(actor.application.pk):
        operation = actor.get(Operation.objects.all(), pk=operation_id)
        edit = last_edits([operation]).get(operation.pk)
        target = Rules(actor.application).target_of(operation)
        if edit is None or not operation.edited:
            raise Conflict(_("It has no edit to approve."))
        if revision not in (None, operation.revision):
            raise Conflict(_("Someone else has edited it meanwhile. Open it again."))
        if not (target and target.needs_approval):
            raise Conflict(_("Its target does not ask for a second person."))
        if is_same_person(actor.application, actor.name, edit.made_by):
            raise Forbidden(_("You made this edit, so someone else must approve it."))
        if not edit.approved_by:
            edit.approved_by = actor.name
            edit.save(update_fields=["approved_by"])
            audit(actor, "operation.approve_edit", operation, after={"revision": edit.number})
    return operation


def _save(
    actor: Actor, unit: UnitOfWork, operation: Operation, request: Request, body: Body | None, reason: str
) -> None:
    """None goes back to the original. A started job has frozen the old body, so it releases the operation."""
    reason = stated_reason(actor, reason) if reason.strip() else ""
    new_revision(unit, operation, body, edited_by=actor.name).save()
    operation.edited, operation.note = body is not None, reason
    if item := unit.reservations([operation]).get(operation.pk):
        release_item(unit, item, operation, ItemState.SKIPPED, "changed_since")
    old, new = request.body, body or Body(request.exact.body, request.shown.body)
    change = {
        "bytes": len(new.exact),
        "revision": operation.revision if body else 0,
        # Erasure and retention remove it; see `revisions.forget_revisions`.
        "diff": _diff_lines(old, new),
    }
    action = "operation.edit" if body else "operation.unedit"
    audit(actor, action, operation, before={"bytes": len(old.exact)}, after=change, reason=reason)


def _diff_lines(old: Body, new: Body) -> list[str]:
    lines = [
        _SIGNS[line.kind] + clean(line.text, MAX_AUDITED_LINE) if line.kind in _SIGNS else "…"
        for line in body_diff(old.shown, new.shown)
    ]
    return lines if len(lines) <= MAX_AUDITED_LINES else [*lines[:MAX_AUDITED_LINES], "…"]


def person_behind(application: Application, name: str) -> str:
    """A key counts as whoever made it, by the audit log. One made on the command line counts as itself."""
    made = AuditEntry.objects.filter(application=application, action="key.create").order_by("-id")
    while name.startswith(_KEY):
        creation = made.filter(subject=application.masker().mask_text(name.removeprefix(_KEY))).first()
        if creation is None or creation.actor in (COMMAND_LINE, "system"):
            break
        name, made = creation.actor, made.filter(id__lt=creation.pk)
    return name


def is_same_person(application: Application, one: str, other: str) -> bool:
    return one == other or person_behind(application, one) == person_behind(application, other)
