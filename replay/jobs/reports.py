"""What people read about a job: its preview, samples, progress and failures."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, QuerySet
from django.utils import timezone

from replay.fixes import DiffLine, NotApplicable
from replay.jobs.patches import fix_of
from replay.jobs.selections import Selection
from replay.models import Attempt, Item, ItemState, Job, JobState, Operation, Target
from replay.operations.bodies import patched
from replay.operations.display import body_diff, body_text
from replay.operations.requests import each_request
from replay.reasons import explain

SAMPLES = 3
SAMPLE_LENGTH = 2000
MOST_GROUPS = 20
# For the estimate, when the rate does not decide.
ASSUMED_ANSWER_SECONDS = 0.1


class Sample(NamedTuple):
    operation_id: int
    method: str
    endpoint: str
    body: str
    # With a fix: what it makes of the body, or why it cannot be applied.
    patched_body: str | None
    diff: list[DiffLine]
    problem: str


class Group(NamedTuple):
    """Items that ended, or wait, for one reason."""

    state: str
    reason: str
    explanation: str
    operations: int
    example_operation_id: int
    example_answer: str


@dataclass(frozen=True)
class Progress:
    percent: float
    per_second: float | None
    seconds_left: float | None
    # While a filter's logs are being collected: how far back in time that has come.
    searched_to: datetime | None = None


def preview_figures(job: Job) -> dict[str, Any] | None:
    if not job.summary:
        return None
    summary = job.summary
    sizes = {each["id"]: each["operations"] for each in summary["targets"]}
    seconds = [
        sizes[target.pk]
        * max(1 / (target.rate_per_second or float("inf")), ASSUMED_ANSWER_SECONDS / target.concurrency)
        for target in targets_of(job)
    ]
    return {
        "logs": job.logs,
        "operations": job.total,
        "folded": max(job.logs - job.total, 0),
        **{name: summary[name] for name in ("to_send", "users", "may_have_been_repeated")},
        "skipped": [
            {"reason": reason, "explanation": explain(reason), "operations": total}
            for reason, total in sorted(summary["skipped"].items(), key=lambda each: -each[1])
        ],
        "estimated_seconds": round(max(seconds, default=0), 1),
    }


def targets_of(job: Job) -> list[Target]:
    return list(Target.objects.filter(id__in=job.target_ids).order_by("service_name"))


def samples(job: Job) -> list[Sample]:
    items = Item.objects.filter(job=job).order_by("id").values_list("operation_id", flat=True)
    ids = list(items.filter(state=ItemState.REJECTED if job.started_at else ItemState.PENDING)[:SAMPLES])
    if "cannot_patch" in job.summary.get("skipped", {}):
        ids += items.filter(state=ItemState.SKIPPED, reason="cannot_patch")[:1]
    found = []
    for operation, request in each_request(
        sorted(Operation.objects.filter(id__in=ids), key=lambda each: ids.index(each.pk))
    ):
        if request is None:
            continue
        before, after, problem = request.body.shown, None, ""
        try:
            after = patched(request, fix_of(job), job.application.masker()).shown if job.patch else None
        except NotApplicable as error:
            problem = str(error)
        found.append(
            Sample(
                operation_id=operation.pk,
                method="" if operation.dead_letter else request.shown.method or "POST",
                endpoint=request.shown.endpoint,
                body=body_text(before, SAMPLE_LENGTH),
                patched_body=None if after is None else body_text(after, SAMPLE_LENGTH),
                diff=[] if after is None else body_diff(before, after),
                problem=problem,
            )
        )
    return found


def failure_groups(job: Job) -> list[Group]:
    items = Item.objects.filter(job=job)
    ended = items.filter(
        state__in=[ItemState.REJECTED, ItemState.FAILED, ItemState.IN_DOUBT, ItemState.SKIPPED]
    )
    waiting = items.filter(state=ItemState.PENDING, tries__gt=0)
    rows = [
        row
        for some in (ended, waiting)
        for row in some.values_list("state", "reason")
        .annotate(total=Count("*"), example=Min("operation_id"), attempt=Max("attempt_id"))
        .order_by("-total")[:MOST_GROUPS]
    ]
    attempts = Attempt.objects.in_bulk([attempt for *_, attempt in rows if attempt])
    return [
        Group(
            state,
            reason,
            explain(reason),
            total,
            last.operation_id if last else example,
            last.answer if last else "",
        )
        for state, reason, total, example, attempt in rows
        for last in [attempts.get(attempt)]
    ]


def progress(job: Job) -> Progress:
    if job.state == JobState.PREPARING:
        searched_to = Selection.of(job).searched_to(job.collected_to) if job.collected_to else None
        return Progress(100 * job.checked / (job.total or 1), None, None, searched_to)
    done = job.total - job.remaining
    sent = done - job.counts[ItemState.SKIPPED] - job.counts[ItemState.CANCELLED]
    end = timezone.now() if job.state == JobState.RUNNING else job.moved_at
    spent = end - job.started_at if end and job.started_at else timedelta()
    rate = sent / spent.total_seconds() if sent and spent > timedelta() else None
    left = job.remaining / rate if rate and job.state == JobState.RUNNING else None
    return Progress(100 * done / (job.total or 1), round(rate) if rate and rate > 10 else rate, left)


def items_of(job: Job, state: str | None = None, reason: str | None = None) -> QuerySet[Item]:
    chosen = {name: value for name, value in (("state", state), ("reason", reason)) if value}
    return Item.objects.filter(job=job, **chosen).select_related("operation")
