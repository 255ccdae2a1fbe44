"""What people read about a job: its preview, progress and failures."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet
from django.utils import timezone

from errors.base.core.sql import run_sql
from replay.jobs.requests import KEEPS_EDIT, NOTES
from replay.jobs.selections import Selection
from replay.models import Attempt, Item, ItemState, Job, JobState, State, Target
from replay.reasons import explain

MAX_GROUPS = 20
# For the estimate, when the rate does not decide.
ASSUMED_ANSWER_SECONDS = 0.1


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
    notes = summary.get("notes", {})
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
        "loses_data": sum(total for note, total in notes.items() if note != KEEPS_EDIT),
        "notes": [
            {"reason": note, "explanation": explain(note), "operations": notes[note]}
            for note in NOTES
            if note in notes
        ],
        "estimated_seconds": round(max(seconds, default=0), 1),
    }


def targets_of(job: Job) -> list[Target]:
    return list(Target.objects.filter(id__in=job.target_ids).order_by("service_name"))


def still_in_doubt(job: Job) -> int:
    """Of its items that ended in doubt, those that nobody and nothing has settled since."""
    doubted = Item.objects.filter(job=job, state=ItemState.IN_DOUBT, operation__state=State.IN_DOUBT)
    return doubted.count() if job.counts[ItemState.IN_DOUBT] else 0


def failure_groups(job: Job) -> list[Group]:
    items = Item.objects.filter(job=job)
    ended = items.filter(
        state__in=[ItemState.REJECTED, ItemState.FAILED, ItemState.IN_DOUBT, ItemState.SKIPPED]
    )
    # A refusal of the credentials uses up no try. It stops the job, and only then is the longer search made.
    tried = Q(tries__gt=0) if job.state == JobState.RUNNING else Q(attempt_id__isnull=False)
    waiting = items.filter(tried, state=ItemState.PENDING)
    if job.counts[ItemState.CANCELLED]:
        waiting |= items.filter(tried, state=ItemState.CANCELLED)
    rows = [
        row
        for some in (ended, waiting)
        for row in some.values_list("state", "reason")
        .annotate(total=Count("*"), example=Min("operation_id"), attempt=Max("attempt_id"))
        .order_by("-total")[:MAX_GROUPS]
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
    items = Item.objects.filter(**chosen).select_related("operation")
    if state:
        return items.filter(job=job)
    # No index has a job's items in order, so they are read along the primary key.
    ids = item_ids(job)
    return items.filter(job__among=[job.pk], id__gte=ids.start, id__lt=ids.stop)


def item_ids(job: Job) -> range:
    """From its first item to its last. Another job's may lie between."""
    [(first, last)] = run_sql(__package__, "item_id_range", {"job_id": job.pk, "states": ItemState.values})
    return range(first, last + 1) if first else range(0)
