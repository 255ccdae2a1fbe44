"""Freezes a job's set and checks each operation, in batches. Each batch stores how far it came."""

import time
from collections.abc import Callable

from django.db.models import Count, Q
from django.utils import timezone

from errors.base.core.sql import id_array, run_sql
from replay.jobs.changes import Contents
from replay.jobs.checking import CHECKED_FIELDS, Checker
from replay.jobs.evidence import summarise_evidence
from replay.jobs.selections import Selection
from replay.models import Item, ItemState, Job, JobState
from replay.operations.folding import catch_up
from replay.transactions.rows import select_rows, update_rows
from replay.transactions.unit_of_work import replay_transaction
from replay.worker_leases import PREPARER, LeaseHolder

BATCH = 5000
# How long one task prepares one job. Then the job that has waited longest is next.
TURN_SECONDS = 30
_UNCHECKED = "job_id = %(job_id)s AND state = 'pending' AND id > %(after)s ORDER BY id LIMIT %(limit)s"


def prepare(job: Job, *, go_on: Callable[[], bool]) -> None:
    """Brings `job` up to date until it is prepared, or `go_on` says no between two batches.

    A request and a worker may prepare one job at once. The slower one drops its batch and reloads.
    """
    if not (job.collected or job.collected_to or catch_up(go_on=go_on)):
        return
    while job.state == JobState.PREPARING:
        if job.collected:
            _check_some(job)
        else:
            _collect(job, go_on)
        job.refresh_from_db()
        if not go_on():
            return


def prepare_waiting(*, stopping: Callable[[], bool]) -> None:
    lease = LeaseHolder(PREPARER)
    if not lease.hold():
        return
    # The one that has waited longest, so that a job that keeps failing holds up no other.
    waiting = Job.objects.filter(state=JobState.PREPARING).order_by("moved_at")
    turn_ends = time.monotonic() + TURN_SECONDS
    try:
        if job := waiting.select_related("application").first():
            waiting.filter(pk=job.pk).update(moved_at=timezone.now())
            prepare(job, go_on=lambda: time.monotonic() < turn_ends and lease.hold() and not stopping())
    finally:
        lease.release()


def _collect(job: Job, go_on: Callable[[], bool]) -> None:
    # Without a cursor it begins at the start, whatever was counted before.
    cursor, logs = job.collected_to, job.logs if job.collected_to else 0
    for step in Selection.of(job).steps(job.application, after=cursor, logs_so_far=logs):
        with replay_transaction(job.application_id) as unit:
            current = unit.job(job.pk)
            if current.state != JobState.PREPARING or current.collected or current.collected_to != cursor:
                return
            items = {"job_id": job.pk, "ids": id_array(step.operation_ids)}
            [(added,)] = run_sql(__package__, "add_items", items)
            unit.count(current, None, ItemState.PENDING, added)
            cursor, logs = step.cursor, logs + step.logs
            current.collected_to, current.logs, current.collected = cursor, logs, not cursor
        if not (cursor and go_on()):
            return


def _check_some(job: Job) -> None:
    """The slow part runs outside the lock: no other job cares about an item that is not reserved."""
    where = {"job_id": job.pk, "after": job.checked_to, "limit": BATCH}
    items = Checker(job).check(select_rows(Item, _UNCHECKED, where))
    summary = None if items else _summary(job)
    with replay_transaction(job.application_id) as unit:
        current = unit.job(job.pk)
        if current.state != JobState.PREPARING or current.checked_to != job.checked_to:
            return
        if summary is not None:
            current.state, current.summary, current.moved_at = JobState.PREVIEW, summary, None
            current.target_ids = [target["id"] for target in summary["targets"]]
            current.addresses = Contents.of(current).addresses
            return
        update_rows(items, CHECKED_FIELDS)
        skipped = sum(item.state == ItemState.SKIPPED for item in items)
        unit.count(current, ItemState.PENDING, ItemState.SKIPPED, skipped)
        current.checked_to = items[-1].pk
        current.checked += len(items)


def _summary(job: Job) -> dict:
    items = Item.objects.filter(job=job)
    sendable = items.filter(state=ItemState.PENDING)
    skipped = items.filter(state=ItemState.SKIPPED).values_list("reason").annotate(total=Count("*"))
    notes = sendable.exclude(reason="").values_list("reason").annotate(total=Count("*"))
    targets = sendable.values_list("target_id").annotate(total=Count("*")).order_by("target_id")
    return sendable.aggregate(
        to_send=Count("*"),
        users=Count("ordering_key", distinct=True),
        may_have_been_repeated=Count("id", filter=Q(may_be_repeated=True)),
    ) | {
        "skipped": dict(skipped),
        "evidence": summarise_evidence(job),
        "notes": dict(notes),
        "targets": [{"id": target_id, "operations": total} for target_id, total in targets],
    }
