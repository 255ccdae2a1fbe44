"""Freezes a job's set and checks each operation, in batches. Each batch stores how far it came."""

import time
from collections.abc import Callable, Iterable

from django.db.models import Count, Q
from django.utils import timezone

from errors.base.core.sql import id_array, run_sql
from errors.logs.models import NOTHING_LOST, WorkState
from replay.fixes import NotApplicable
from replay.jobs.changes import Contents
from replay.jobs.evidence import summarise_evidence
from replay.jobs.requests import JobRequests, doubted_attempts
from replay.jobs.selections import Selection
from replay.models import Item, ItemState, Job, JobState, Kind, Operation
from replay.operations.folding import catch_up
from replay.operations.identity import ordering_key_of
from replay.operations.requests import Request
from replay.operations.review import review_these
from replay.operations.rules import Rules, state_obstacle
from replay.transactions.rows import rows_by_id, update_rows
from replay.transactions.unit_of_work import replay_transaction
from replay.worker_leases import PREPARER, LeaseHolder

BATCH = 1000
# How long one task prepares one job. Then the job that has waited longest is next.
TURN_SECONDS = 30
_CHECKED = ("state", "reason", "target_id", "ordering_key", "log_id", "seen_attempts", "may_be_repeated")


def prepare(job: Job, *, go_on: Callable[[], bool]) -> None:
    """Brings `job` up to date until it is prepared, or `go_on` says no between two batches.

    A request and a worker may prepare one job at once. The slower one drops its batch and reloads.
    """
    if not (job.collected or job.collected_to or catch_up(go_on=go_on)):
        return
    while job.state == JobState.PREPARING:
        if job.collected:
            _check_some(job, Rules(job.application))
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


def _check_some(job: Job, rules: Rules) -> None:
    """The slow part runs outside the lock: no other job cares about an item that is not reserved."""
    unchecked = Item.objects.filter(job=job, state=ItemState.PENDING, id__gt=job.checked_to).order_by("id")
    items = {item.operation_id: item for item in unchecked[:BATCH]}
    for item in items.values():
        item.state, item.reason = ItemState.SKIPPED, "expired"
    review_these(rules, items.keys())
    operations = {operation.pk: operation for operation in rows_by_id(Operation, items.keys())}
    pairs = [(items[operation.pk], operation) for operation in operations.values()]
    _freeze(job, pairs)
    batch, unasked = JobRequests(job, pairs, rules.masker), _unasked_client_errors(job, operations.values())
    for operation_id, request in batch.each_own_request():
        item, operation = items[operation_id], operations[operation_id]
        if operation_id in unasked:
            item.reason = "client_error"
        else:
            _check(batch, item, operation, request, rules)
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
        update_rows(list(items.values()), _CHECKED)
        skipped = sum(item.state == ItemState.SKIPPED for item in items.values())
        unit.count(current, ItemState.PENDING, ItemState.SKIPPED, skipped)
        current.checked_to = max(item.pk for item in items.values())
        current.checked += len(items)


def _unasked_client_errors(job: Job, operations: Iterable[Operation]) -> set[int]:
    """The replay of an outage must not also send what the service had turned down on purpose."""
    invalid = [each for each in operations if each.work_state == WorkState.INVALID and not each.edited]
    if not invalid:
        return set()
    selection = Selection.of(job)
    unnamed = {each.pk for each in invalid if not selection.names(each)}
    lost_work = Item.objects.filter(job=job).exclude(operation__work_state__in=NOTHING_LOST)
    # A fix in a job with no lost work can only be meant for them.
    return set() if unnamed and job.patch and not lost_work.exists() else unnamed


def _freeze(job: Job, pairs: list[tuple[Item, Operation]]) -> None:
    doubted = doubted_attempts([operation for _, operation in pairs]) if job.resend else {}
    for item, operation in pairs:
        attempt = doubted.get(operation.pk)
        item.log_id = (attempt and attempt.log_id) or operation.log_id


def _check(
    batch: JobRequests, item: Item, operation: Operation, request: Request | None, rules: Rules
) -> None:
    job, target = batch.job, rules.target_of(operation)
    item.reason = state_obstacle(operation, force=bool(job.force_reason)) or rules.obstacle(
        operation, target, request
    )
    if item.reason or target is None or request is None:
        return
    try:
        outgoing = batch.outgoing(item, operation, request)
    except NotApplicable:
        item.reason = "cannot_patch"
        return
    # A task's body names the other tasks that it starts, so a fix can change where it may go.
    if outgoing.is_fixed and operation.is_task:
        item.reason = rules.obstacle(operation, target, outgoing.request)
        if item.reason:
            return
    item.state, item.target_id, item.ordering_key = ItemState.PENDING, target.pk, ordering_key_of(operation)
    item.seen_attempts, item.reason = operation.attempts, outgoing.note
    has_own_key = outgoing.is_fixed or outgoing.needs_new_key or outgoing.request.revision
    at_risk = has_own_key or rules.repeat_risk(operation, target, at=timezone.now())
    item.may_be_repeated = bool(at_risk) and operation.kind == Kind.HTTP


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
