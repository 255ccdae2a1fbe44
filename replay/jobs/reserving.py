"""Takes a started job's operations, and gives back a cancelled one's, a batch at a time."""

from collections.abc import Iterable

from django.db.models import Q

from replay.models import Item, ItemState, Job, JobState, Operation, Revision, State
from replay.operations.revisions import last_edits
from replay.operations.rules import state_obstacle
from replay.transactions.endings import begin_round, release_item
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction

BATCH = 1000


def reserve_some(unit: UnitOfWork, job: Job) -> None:
    """In their original order, so that sending can begin while later ones are still being reserved."""
    waiting = Item.objects.filter(job=job, state=ItemState.PENDING, reserved=False)
    items = unit.track(waiting.order_by("happened_at", "operation_id")[:BATCH])
    operations = unit.load(Operation, [item.operation_id for item in items])
    edits = last_edits(operations.values())
    for item in items:
        operation = operations.get(item.operation_id)
        reason = _obstacle(job, item, operation, edits.get(item.operation_id))
        if reason or operation is None:
            unit.move(item, ItemState.SKIPPED, reason)
            continue
        if operation.state == State.DELIVERED:
            begin_round(operation)
        operation.automatic_runs = min(operation.automatic_runs + job.automatic, 30_000)
        operation.state, item.reserved, item.due_at = State.PENDING, True, min(item.happened_at, unit.now)
        if job.limit_left is not None:
            job.limit_left -= 1
    job.reserving = len(items) == BATCH


def _obstacle(job: Job, item: Item, operation: Operation | None, edit: Revision | None) -> str:
    if operation is None:
        return "expired"
    if reason := state_obstacle(operation, force=bool(job.force_reason)):
        return reason
    if operation.attempts != item.seen_attempts:
        return "sent_since"
    if edit and edit.pk > job.last_edit_id:
        return "changed_since"
    return "over_limit" if job.limit_left == 0 else ""


def release_some(unit: UnitOfWork, job: Job) -> None:
    """Releases a batch of a cancelled job's pending items. Those in flight end with their results."""
    items = unit.track(Item.objects.filter(job=job, state=ItemState.PENDING).order_by("id")[:BATCH])
    if job.started_at:
        keep_back(unit, items)
    for item, operation in unit.with_operations(item for item in items if item.reserved):
        release_item(unit, item, operation, ItemState.CANCELLED, None)
    for item in items:
        if item.state == ItemState.PENDING:
            unit.move(item, ItemState.CANCELLED)


def keep_back(unit: UnitOfWork, items: Iterable[Item]) -> None:
    """Keeps automatic replay from sending what a person has cancelled."""
    for operation in unit.load(Operation, [item.operation_id for item in items]).values():
        operation.kept_back = True


def tend_jobs() -> bool:
    """One batch for each job that has any left. Says whether there was one."""
    releasing = Q(state=JobState.CANCELLED, counts__pending__gt=0)
    jobs = list(Job.objects.filter(Q(reserving=True) | releasing).values_list("id", "application_id"))
    for job_id, application_id in jobs:
        tend_job(job_id, application_id)
    return bool(jobs)


def tend_job(job_id: int, application_id: int) -> Job:
    with replay_transaction(application_id) as unit:
        job = unit.job(job_id)
        if job.state == JobState.CANCELLED:
            release_some(unit, job)
        elif job.reserving:
            reserve_some(unit, job)
    return job
