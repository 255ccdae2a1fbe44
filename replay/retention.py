"""What outlives a log, and what goes with it."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from errors.base.access.models import Application
from errors.logs.models import LogRecovery
from errors.logs.originals import seal_original
from replay.jobs.previews import PREVIEW_LIFE
from replay.models import Attempt, Item, Job, JobState, KeptRequest, Operation, State
from replay.models.operations import DONE, SETTLED
from replay.operations.requests import CHUNK_BYTES, each_request
from replay.operations.review import review
from replay.operations.revisions import forget_revisions
from replay.operations.rules import Rules
from replay.transactions.endings import reset_state
from replay.transactions.unit_of_work import replay_transaction

BATCH = 2000
HOLD_BATCH = 1000


def hold(since: datetime, until: datetime) -> bool:
    """Copies a batch of the requests received in that time, whose logs are about to go, to their operations.

    Says whether there may be more. The caller has waited for the feeds.
    """
    depending = Operation.objects.filter(
        log_received_at__gte=since, log_received_at__lt=until, held=False, no_replay=""
    ).exclude(state__in=DONE)
    application_id = depending.order_by("log_received_at").values_list("application_id", flat=True).first()
    if application_id is None:
        return False
    with replay_transaction(application_id) as unit:
        copies, size = [], 0
        operations = unit.track(depending.filter(application_id=application_id)[:HOLD_BATCH])
        # The last chance to learn from the logs around them.
        review(unit, operations, Rules(Application.objects.get(pk=application_id)))
        for operation, request in each_request(operations):
            if request is None or operation.state in SETTLED:
                operation.no_replay = "expired"
                if operation.state in (State.OPEN, State.REJECTED, State.FAILED):
                    reset_state(unit, operation)
                continue
            exact, shown = seal_original(request.exact), seal_original(request.shown)
            copies.append(KeptRequest(operation_id=operation.pk, original=exact, original_shown=shown))
            operation.held = True
            if (size := size + len(exact)) > CHUNK_BYTES:
                break
        KeptRequest.objects.bulk_create(
            copies,
            update_conflicts=True,
            unique_fields=["operation"],
            update_fields=["original", "original_shown"],
        )
    return True


def expire(before: datetime) -> bool:
    """Ended jobs go, then settled operations that no job lists. An unsettled one stays, however old."""
    return _delete_jobs(
        Q(finished_at__lt=before, counts__pending=0, counts__sending=0)
    ) or _delete_operations(before)


def expire_previews() -> bool:
    return _delete_jobs(Q(started_at=None, created_at__lt=timezone.now() - PREVIEW_LIFE))


def _delete_jobs(condition: Q) -> bool:
    found = Job.objects.filter(condition).values_list("id", "application_id").first()
    if found is None:
        return False
    with replay_transaction(found[1]):
        job = Job.objects.filter(condition, pk=found[0])
        # A preview that is half deleted must not go on being prepared.
        job.filter(state=JobState.PREPARING).update(state=JobState.CANCELLED)
        deleted, _ = Item.objects.filter(
            id__in=Item.objects.filter(job__in=job).values("id")[:BATCH]
        ).delete()
        if deleted < BATCH:
            job.delete()
    return True


def _delete_operations(before: datetime) -> bool:
    listed = Exists(Item.objects.filter(operation=OuterRef("pk")))
    old = Operation.objects.filter(~listed, received_at__lt=before, state__in=SETTLED)
    application_id = old.order_by("received_at").values_list("application_id", flat=True).first()
    if application_id is None:
        return False
    with replay_transaction(application_id):
        ours = old.filter(application_id=application_id).order_by("received_at")
        ids = list(ours.values_list("id", flat=True)[:BATCH])
        forget_revisions(application_id, ids)
        for model in (Attempt, KeptRequest, LogRecovery):
            model.objects.filter(operation_id__in=ids).delete()
        Operation.objects.filter(id__in=ids).delete()
    return True
