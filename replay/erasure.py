"""Forgets a user's requests, and what targets answered to them. Rows and counts stay."""

import json
from collections.abc import Collection
from uuid import uuid4

from django.db.models import Q

from errors.access.actors import system_actor
from errors.access.models import Application
from errors.core.mentions import Mentions
from errors.logs.models import ErrorLog, LogRecovery, NoReplay
from replay.books.books import open_books
from replay.books.endings import let_go, rest
from replay.jobs.control import cancel_job
from replay.jobs.patches import patch_of
from replay.jobs.selections import Selection
from replay.models import Attempt, Item, ItemState, Job, KeptRequest, Operation, State

BATCH = 1000
STAND_IN = "[erased]"


def erase_logs(application: Application, logs: list[ErrorLog]) -> None:
    joined = LogRecovery.objects.filter(log_id__in=[log.pk for log in logs])
    _erase(application, set(joined.values_list("operation_id", flat=True)))


def erase_user(application: Application, user_id: str) -> None:
    """Also reaches held operations, which have no logs, and notes and jobs that name the user."""
    if not user_id:
        return
    mentions = Mentions(user_id)
    # One pass over the table, and before the books are locked.
    theirs = Q(user_id=user_id) | Q(note__contains=user_id)
    found = list(Operation.objects.filter(theirs, application=application).values_list("id", "user_id"))
    for start in range(0, len(found), BATCH):
        batch = found[start : start + BATCH]
        _erase(application, [operation_id for operation_id, owner in batch if owner == user_id])
        _erase_notes(application, [operation_id for operation_id, _ in batch], mentions)
    for job in Job.objects.filter(application=application).iterator():
        _erase_job(job, mentions)


def _erase_notes(application: Application, operation_ids: list[int], mentions: Mentions) -> None:
    with open_books(application.pk) as books:
        for operation in books.load(Operation, operation_ids).values():
            operation.note = mentions.replace(operation.note, STAND_IN)


def _erase_job(job: Job, mentions: Mentions) -> None:
    """A job that still needs its filter or patch cannot go on without them."""
    in_filter = mentions.found_in(json.dumps(Selection.of(job).filter))
    in_patch = mentions.found_in(patch_of(job) or b"")
    if in_patch or (in_filter and not job.collected):
        cancel_job(system_actor(job.application, "erasure"), job.pk)
    row = Job.objects.filter(pk=job.pk)
    if in_filter:
        row.update(selection=Selection().sealed())
    if in_patch:
        row.update(patch=None)
    if mentions.found_in(job.force_reason):
        row.update(force_reason=mentions.replace(job.force_reason, STAND_IN))


def _erase(application: Application, operation_ids: Collection[int]) -> None:
    with open_books(application.pk) as books:
        operations = books.load(Operation, operation_ids).values()
        items = books.reservations(operations)
        for operation in operations:
            if operation.user_id:
                operation.route = Mentions(operation.user_id).replace(operation.route, "{id}")
            operation.fingerprint = uuid4()
            operation.no_replay, operation.user_id, operation.note = NoReplay.ERASED, "", ""
            operation.edited = operation.held = False
            if operation.state == State.PENDING:
                let_go(books, items[operation.pk], operation, ItemState.SKIPPED, NoReplay.ERASED)
            elif operation.state not in (State.SENDING, State.DELIVERED, State.DISMISSED):
                rest(books, operation)
        books.flush()
        Item.objects.filter(operation_id__in=operation_ids, reserved=False).update(lane=None)
        KeptRequest.objects.filter(operation_id__in=operation_ids).delete()
        Attempt.objects.filter(operation_id__in=operation_ids).update(answer="")
