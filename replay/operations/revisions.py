"""Stores, finds and forgets the bodies that edits and fixes have made."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db.models import Exists, Func, JSONField, OuterRef, QuerySet

from errors.base.access.models import AuditEntry
from errors.base.vault.keyring import seal, unseal
from replay.models import Operation, Revision, Target
from replay.operations.identity import MAX_REVISIONS
from replay.transactions.unit_of_work import UnitOfWork

EDIT_ACTIONS = ("operation.edit", "operation.unedit")


class Body(NamedTuple):
    exact: bytes
    shown: bytes


def body_of(revision: Revision) -> Body:
    return Body(unseal(revision.body or b""), bytes(revision.shown or b""))


def can_change(operation: Operation) -> bool:
    return operation.revision < MAX_REVISIONS


def new_revision(
    unit: UnitOfWork, operation: Operation, body: Body | None, *, edited_by: str = ""
) -> Revision:
    """An unsaved revision with the next number of `operation`, which `unit` must be tracking."""
    operation.revision += 1
    return Revision(
        operation_id=operation.pk,
        made_at=unit.now,
        attempts=operation.attempts,
        number=operation.revision,
        is_edit=bool(edited_by),
        body=None if body is None else seal(body.exact),
        shown=None if body is None else body.shown,
        made_by=edited_by,
    )


def newest_edits() -> QuerySet[Revision]:
    """At most one for each operation, without its body."""
    edits = Revision.objects.filter(is_edit=True)
    newer = edits.filter(operation=OuterRef("operation"), number__gt=OuterRef("number"))
    return edits.filter(~Exists(newer)).defer("body", "shown")


def last_edits(operations: Iterable[Operation], *, with_bodies: bool = False) -> dict[int, Revision]:
    """By operation id. It makes no query for operations that were never changed."""
    if not (ids := [operation.pk for operation in operations if operation.revision]):
        return {}
    edits = newest_edits().filter(operation_id__in=ids)
    return {edit.operation_id: edit for edit in (edits.defer(None) if with_bodies else edits)}


def last_edit_id() -> int:
    return Revision.objects.filter(is_edit=True).order_by("-id").values_list("id", flat=True).first() or 0


def lacks_approval(operation: Operation, edit: Revision | None, target: Target | None) -> bool:
    """`edit` is the operation's newest."""
    return bool(operation.edited and target and target.needs_approval and not (edit and edit.approved_by))


def number_of(operation: Operation, body: Body) -> int | None:
    """The newest revision with this very body, so that the same body goes under the same key."""
    if not operation.revision:
        return None
    alike = Revision.objects.filter(operation=operation, shown=body.shown).order_by("-number")
    return next((each.number for each in alike if body_of(each) == body), None)


def forget_revisions(application_id: int, operation_ids: Collection[int]) -> None:
    """Removes these operations' changed bodies, and the diffs of them in the audit log."""
    revisions = Revision.objects.filter(operation_id__in=operation_ids)
    if edited := set(revisions.filter(is_edit=True).values_list("operation_id", flat=True)):
        subjects = [str(Operation(pk=operation_id)) for operation_id in edited]
        rows = AuditEntry.objects.filter(
            application_id=application_id, action__in=EDIT_ACTIONS, subject__in=subjects
        )
        rows.update(after=Func("after", template="%(expressions)s - 'diff'", output_field=JSONField()))
    revisions.delete()
