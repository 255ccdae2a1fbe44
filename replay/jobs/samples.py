"""Requests of a job to look at: samples with what its fix does to them, and the edits that it will send."""

from typing import NamedTuple

from django.db.models import Count, Q

from replay.fixes import DiffLine, NotApplicable
from replay.jobs.changes import edits_in
from replay.jobs.requests import NOTES, JobRequests
from replay.models import Item, ItemState, Job, Revision
from replay.operations.display import body_diff, body_text
from replay.operations.requests import each_request

SAMPLES = 3
SAMPLE_LENGTH = 2000
MAX_SHOWN_EDITS = 10


class Sample(NamedTuple):
    operation_id: int
    method: str
    endpoint: str
    body: str
    # With a fix: what it makes of the body, or why it cannot be applied.
    patched_body: str | None
    diff: list[DiffLine]
    problem: str
    # One of NOTES, or empty.
    note: str


class ShownEdit(NamedTuple):
    revision: Revision
    is_undone: bool
    is_after_preview: bool
    # From the original.
    diff: list[DiffLine]


class Edits(NamedTuple):
    total: int
    after_preview: int
    newest: list[ShownEdit]


def samples(job: Job) -> list[Sample]:
    """One for each of the preview's notes comes first, so that harmless ones cannot hide them."""
    items = Item.objects.filter(job=job).select_related("operation").order_by("id")
    usual = items.filter(state=ItemState.REJECTED if job.started_at else ItemState.PENDING)
    notes = [note for note in NOTES if note in job.summary.get("notes", {}) and not job.started_at]
    chosen = [item for note in notes for item in usual.filter(reason=note)[:1]]
    chosen += usual.exclude(id__in=[item.pk for item in chosen])[: max(SAMPLES - len(chosen), 1)]
    if "cannot_patch" in job.summary.get("skipped", {}):
        chosen += items.filter(state=ItemState.SKIPPED, reason="cannot_patch")[:1]
    by_operation = {item.operation_id: item for item in chosen}
    batch = JobRequests(job, [(item, item.operation) for item in chosen], job.application.masker())
    found = {}
    for operation_id, request in batch.each_own_request():
        if request is None:
            continue
        item = by_operation[operation_id]
        before, after, problem, note = request.body.shown, None, "", ""
        try:
            outgoing = batch.outgoing(item, item.operation, request)
            if job.patch or outgoing.request.body != request.body:
                after, note = outgoing.request.body.shown, outgoing.note
        except NotApplicable as error:
            problem = str(error)
        found[operation_id] = Sample(
            operation_id=operation_id,
            method="" if item.operation.dead_letter else request.shown.method or "POST",
            endpoint=request.shown.endpoint,
            body=body_text(before, SAMPLE_LENGTH),
            patched_body=None if after is None else body_text(after, SAMPLE_LENGTH),
            diff=[] if after is None else body_diff(before, after),
            problem=problem,
            note=note,
        )
    return [found[each] for each in by_operation if each in found]


def edits(job: Job) -> Edits:
    later = Q(id__gt=job.last_edit_id)
    rows = edits_in(job).filter(later | Q(operation__edited=True))
    newest = {
        each.operation_id: each for each in rows.select_related("operation").order_by("-id")[:MAX_SHOWN_EDITS]
    }
    shown = [
        ShownEdit(
            revision=newest[operation.pk],
            is_undone=not operation.edited,
            is_after_preview=newest[operation.pk].pk > job.last_edit_id,
            diff=body_diff(request.shown.body, request.body.shown) if request else [],
        )
        for operation, request in each_request([each.operation for each in newest.values()])
    ]
    return Edits(**rows.aggregate(total=Count("*"), after_preview=Count("id", filter=later)), newest=shown)
