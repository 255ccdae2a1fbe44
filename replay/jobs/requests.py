"""The request that a job sends for each item. The preview, its samples and the claim all ask here."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace

from django.utils.translation import gettext

from errors.base.masking import Masker
from errors.logs.models import LogRecovery
from replay.fixes import Loss, NotApplicable
from replay.jobs.patches import fix_of
from replay.models import Attempt, AttemptOutcome, Item, Job, Operation, Resend, Revision
from replay.operations.bodies import patched
from replay.operations.requests import Request, each_request, requests_of
from replay.operations.revisions import body_of, can_change, last_edits

KEEPS_EDIT = "keeps_edit"
# What a preview notes about an item that it will send, the gravest first. They are keys of REASONS.
NOTES = (*(loss.value for loss in Loss), KEEPS_EDIT)


@dataclass(frozen=True, slots=True)
class Outgoing:
    request: Request
    # With either, the claim has yet to give `request.revision` its number.
    is_fixed: bool = False
    needs_new_key: bool = False
    note: str = ""


class JobRequests:
    """For one batch. An operation that was never edited or fixed costs no query of its own."""

    def __init__(self, job: Job, pairs: Sequence[tuple[Item, Operation]], masker: Masker) -> None:
        self.job, self.masker = job, masker
        operations = [operation for _, operation in pairs]
        self.edits = last_edits(operations)
        self._doubted = doubted_attempts(operations) if job.resend else {}
        self._frozen = _as_frozen(pairs)

    def own_requests(self) -> dict[int, Request]:
        """By operation id: as the preview froze them, with their edits and without the job's fix."""
        return requests_of(list(self._frozen.values()))

    def each_own_request(self) -> Iterator[tuple[int, Request | None]]:
        """The same, with only a few megabytes in memory at a time."""
        return ((each.pk, request) for each, request in each_request(list(self._frozen.values())))

    def was_split(self, operation: Operation) -> bool:
        """The log that the preview froze is now another operation's."""
        return operation.pk not in self._frozen

    def outgoing(self, item: Item, operation: Operation, request: Request) -> Outgoing:
        """Raises NotApplicable."""
        job, edit = self.job, self.edits.get(operation.pk)
        if item.revision is not None:
            return Outgoing(_at_revision(operation, request, item.revision))
        if attempt := self._doubted.get(operation.pk):
            if edit and edit.attempts >= attempt.number:
                return Outgoing(request)
            if needs_new_key := job.resend == Resend.NEW_KEY:
                _require_room(operation)
            return Outgoing(_at_revision(operation, request, attempt.revision), needs_new_key=needs_new_key)
        if not job.patch:
            return Outgoing(request)
        if edit and operation.edited and edit.pk > job.fix_edit_id:
            return Outgoing(request, note=KEEPS_EDIT)
        losses: set[Loss] = set()
        body = patched(request, fix_of(job), self.masker, losses)
        if body == request.body:
            return Outgoing(request)
        _require_room(operation)
        note = next((loss.value for loss in Loss if loss in losses), "")
        return Outgoing(replace(request, body=body), is_fixed=True, note=note)


def doubted_attempts(operations: Sequence[Operation]) -> dict[int, Attempt]:
    """By operation id, the send with an unknown outcome that a person has just settled as not applied."""
    rounds = {operation.pk: operation.round for operation in operations}
    unknown = Attempt.objects.filter(
        operation_id__in=list(rounds), outcome__in=[AttemptOutcome.UNKNOWN, AttemptOutcome.LOST]
    )
    latest = unknown.order_by("operation_id", "-id").distinct("operation_id").defer("answer")
    return {each.operation_id: each for each in latest if each.round == rounds[each.operation_id] - 1}


def _require_room(operation: Operation) -> None:
    if not can_change(operation):
        raise NotApplicable(gettext("it has been changed too many times"))


def _at_revision(operation: Operation, request: Request, number: int) -> Request:
    if number == request.revision:
        return request
    if (revision := Revision.objects.filter(operation=operation, number=number).first()) is None:
        raise NotApplicable(gettext("the body that was sent before is no longer kept"))
    return replace(request, body=body_of(revision), revision=number)


def _as_frozen(pairs: Sequence[tuple[Item, Operation]]) -> dict[int, Operation]:
    """A log that arrived after the preview may have given an operation another request."""
    frozen = {operation.pk: operation for _, operation in pairs}
    # An edit stays with the log that it was made from.
    moved = {
        operation.pk: item.log_id
        for item, operation in pairs
        if item.log_id not in (None, operation.log_id) and not operation.edited
    }
    logs = LogRecovery.objects.in_bulk(moved.values()) if moved else {}
    for operation_id, log_id in moved.items():
        operation, log = copy(frozen.pop(operation_id)), logs.get(log_id)
        if log and log.operation_id == operation_id:
            operation.log_id, operation.log_received_at, operation.held = log.pk, log.received_at, False
            frozen[operation_id] = operation
    return frozen
