"""Forgets a user's requests, and what targets answered to them. Rows and counts stay."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from errors.base.access.actors import system_actor
from errors.base.access.models import Application, AuditEntry
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import Place, blank_values
from errors.base.masking import MASK
from errors.ingest.rules import Rules
from errors.logs.models import ErrorLog, LogRecovery, NoReplay
from errors.logs.originals import unseal_original
from errors.privacy.blanking import logs_of, masked_logs_of
from errors.privacy.erasers import Eraser
from errors.search.erasure import filter_names
from replay.jobs.control import cancel_job
from replay.jobs.patches import patch_of
from replay.jobs.selections import Selection
from replay.models import Attempt, Item, ItemState, Job, KeptRequest, Operation, Revision, State
from replay.models.operations import UNSETTLED
from replay.operations.identity import read_identity
from replay.operations.revisions import EDIT_ACTIONS, forget_revisions
from replay.successes.models import Success
from replay.successes.storing import user_key
from replay.transactions.endings import release_item, reset_state
from replay.transactions.unit_of_work import replay_transaction

BATCH = 1000


def replayed_users(logs: Sequence[ErrorLog]) -> dict[int, str]:
    """By the id of a log that a replay caused: the user of the operation that it quotes."""
    quoted = [
        (log, identity)
        for log in logs
        for text in (log.idempotency_key, log.replay_id)
        if (identity := read_identity(text))
    ]
    operations = Operation.objects.filter(pk__in=[operation_id for _, (operation_id, _) in quoted])
    users = {row[:3]: row[3] for row in operations.values_list("application_id", "pk", "salt", "user_id")}
    return {log.id: user for log, identity in quoted if (user := users.get((log.application_id, *identity)))}


def count_operations(application: Application, user: Mentions) -> int:
    theirs, quoting = _find_operations(application, user)
    masked = LogRecovery.objects.filter(log_id__in=list(masked_logs_of(application, user)))
    return len({*theirs, *quoting, *masked.values_list("operation_id", flat=True)})


def count_held(application: Application, user: Mentions) -> int:
    held = Operation.objects.filter(
        application=application, held=True, state__in=UNSETTLED, user_id=user.user_id
    )
    counted = logs_of(application, user).filter(recovery__isnull=False).values("recovery__operation_id")
    return held.exclude(pk__in=counted).count()


def audited_edits(application: Application, user: Mentions) -> list[int]:
    edits = Revision.objects.filter(
        is_edit=True, operation__application=application, operation__user_id=user.user_id
    )
    subjects = {
        str(Operation(pk=operation_id)) for operation_id in edits.values_list("operation_id", flat=True)
    }
    rows = AuditEntry.objects.filter(application=application, action__in=EDIT_ACTIONS, subject__in=subjects)
    return list(rows.filter(after__has_key="diff").values_list("pk", flat=True))


def erase_operations_of(application: Application, user: Mentions, logs: list[ErrorLog]) -> None:
    joined = LogRecovery.objects.filter(log_id__in=[log.pk for log in logs]).values("operation_id")
    # A log that a replay caused joins the replayed operation, whoever the log says its user is.
    ours = Operation.objects.filter(pk__in=joined, user_id__in=[user.user_id, "", MASK])
    _erase(application, user, list(ours.values_list("pk", flat=True)))


def erase_operations(application: Application, user: Mentions) -> None:
    """Also reaches held operations, which have no logs, and others' notes that name the user."""
    theirs, quoting = _find_operations(application, user)
    for start in range(0, len(theirs), BATCH):
        _erase(application, user, theirs[start : start + BATCH])
    for start in range(0, len(quoting), BATCH):
        with replay_transaction(application.pk) as unit:
            for operation in unit.load(Operation, quoting[start : start + BATCH]).values():
                operation.note = user.replace(operation.note)
                if operation.no_replay == NoReplay.ERASED:
                    operation.route = user.replace_in_route(operation.route)


def _find_operations(application: Application, user: Mentions) -> tuple[list[int], list[int]]:
    """The user's own, and others that name them. Each test holds the condition of an index."""
    operations = Operation.objects.filter(application=application)
    columns = ("pk", "user_id", "note", "route", "no_replay", "held")
    tests = [
        Q(user_id=user.user_id),
        Q(user_id=MASK, held=True),
        ~Q(note="") & user.may_be_in("note"),
        Q(no_replay=NoReplay.ERASED) & user.may_be_in("route"),
    ]
    candidates = {
        row.pk: row for test in tests for row in operations.filter(test).values_list(*columns, named=True)
    }
    theirs, quoting = [], []
    for row in candidates.values():
        if row.user_id == user.user_id or (
            row.user_id == MASK and row.held and _holds_request_of(row.pk, user)
        ):
            theirs.append(row.pk)
        elif user.found_in(row.note) or (row.no_replay == NoReplay.ERASED and user.found_in(row.route)):
            quoting.append(row.pk)
    return theirs, quoting


def _holds_request_of(operation_id: int, user: Mentions) -> bool:
    sealed = KeptRequest.objects.filter(pk=operation_id).values_list("original", flat=True).first()
    return sealed is not None and unseal_original(sealed).user_id == user.user_id


def _erase(application: Application, user: Mentions, operation_ids: Collection[int]) -> None:
    with replay_transaction(application.pk) as unit:
        operations = unit.load(Operation, operation_ids).values()
        items = unit.reservations(operations)
        for operation in operations:
            for name, value in blank_values(Operation).items():
                setattr(operation, name, value)
            operation.route = user.replace_in_route(operation.route, own=True)
            operation.no_replay = NoReplay.ERASED
            operation.edited = operation.held = False
            if operation.state == State.PENDING:
                release_item(unit, items[operation.pk], operation, ItemState.SKIPPED, NoReplay.ERASED)
            elif operation.state not in (State.SENDING, State.DELIVERED, State.DISMISSED):
                reset_state(unit, operation)
        unit.flush()
        Item.objects.filter(operation_id__in=operation_ids, reserved=False).update(**blank_values(Item))
        KeptRequest.objects.filter(operation_id__in=operation_ids).delete()
        forget_revisions(application.pk, operation_ids)
        Attempt.objects.filter(operation_id__in=operation_ids).update(**blank_values(Attempt))


def count_successes(application: Application, user: Mentions) -> int:
    return _successes(application, user).count()


def erase_successes(application: Application, user: Mentions) -> None:
    _successes(application, user).delete()


def _successes(application: Application, user: Mentions) -> QuerySet[Success]:
    return Success.objects.filter(
        application=application, user_key=user_key(Rules(application), user.user_id)
    )


def count_jobs(application: Application, user: Mentions) -> int:
    return sum(
        bool(_job_changes(job, user)) for job in Job.objects.filter(application=application).iterator()
    )


def erase_jobs(application: Application, user: Mentions) -> None:
    """A job that still needs its filter or patch cannot go on without them."""
    for job in Job.objects.filter(application=application).iterator():
        if changes := _job_changes(job, user):
            if "patch" in changes or ("selection" in changes and not job.collected):
                cancel_job(system_actor(application, "erasure"), job.pk)
            Job.objects.filter(pk=job.pk).update(**changes)


def _job_changes(job: Job, user: Mentions) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if filter_names(user, Selection.of(job).filter or {}):
        changes["selection"] = Selection().sealed()
    if user.found_in((patch_of(job) or b"").decode(errors="replace")):
        changes["patch"] = None
    if user.found_in(job.force_reason):
        changes["force_reason"] = user.replace(job.force_reason)
    return changes


ERASERS = [
    Eraser(
        Place.OPERATIONS,
        count_operations,
        erase_operations,
        with_logs=erase_operations_of,
        count_held=count_held,
        audit_rows=audited_edits,
    ),
    Eraser(Place.SUCCESSES, count_successes, erase_successes),
    Eraser(Place.JOBS, count_jobs, erase_jobs),
]
