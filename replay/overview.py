"""Cheap figures about replay, for the dashboard, alerts and Prometheus."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Sum
from django.utils import timezone

from errors.base.access.models import Application
from errors.logs.environments import ALL, EnvironmentFilter
from errors.logs.models import RecoveryRollup, RecoveryState
from errors.logs.rollups import covering
from replay.models import ConsistencyCheck, Item, ItemState, Job, JobState, Operation, OutcomeTotal, State
from replay.models.operations import UNSETTLED
from replay.transactions.consistency import Finding


@dataclass(frozen=True)
class Overview:
    running_jobs: list[Job]
    # Each has `pause` (a Pause value) and `pause_reason` (a sentence).
    paused_jobs: list[Job]
    in_doubt: int
    # Replayable operations that are neither recovered, dismissed nor in doubt.
    unrecovered: int
    # Unsettled operations whose logs have expired.
    held: int
    # How long work that could be sent has seen no movement.
    oldest_due: timedelta
    # Attempts by AttemptOutcome since the installation began.
    outcomes: dict[str, int]
    audited_at: datetime | None
    findings: list[Finding]


def overview(application: Application, environment: EnvironmentFilter = ALL) -> Overview:
    """The environment narrows the counts of operations."""
    live = Job.objects.filter(application=application, state__in=[JobState.RUNNING, JobState.PAUSED])
    jobs = list(live.defer("selection", "patch").order_by("id"))
    running = [job for job in jobs if job.state == JobState.RUNNING]
    operations = Operation.objects.filter(environment.test("environment"), application=application)
    rollups = RecoveryRollup.objects.filter(
        covering(), environment.test("series__environment"), application=application
    )
    checked = ConsistencyCheck.objects.filter(application=application).first()
    return Overview(
        running_jobs=running,
        paused_jobs=[job for job in jobs if job.state == JobState.PAUSED],
        in_doubt=operations.filter(state=State.IN_DOUBT).count(),
        unrecovered=rollups.filter(state=RecoveryState.UNRECOVERED).aggregate(n=Sum("operations"))["n"] or 0,
        held=operations.filter(held=True, state__in=UNSETTLED).count(),
        oldest_due=max(map(_stalled_for, running), default=timedelta()),
        outcomes=dict(
            OutcomeTotal.objects.filter(application=application).values_list("outcome", "attempts")
        ),
        audited_at=checked.checked_at if checked else None,
        findings=[Finding(**finding) for finding in checked.findings] if checked else [],
    )


def _stalled_for(job: Job) -> timedelta:
    """How long due work has waited since the job last moved. A queue behind a rate limit is not stalled."""
    now = timezone.now()
    pending = Item.objects.filter(job=job, state=ItemState.PENDING, due_at__lte=now)
    due_at = pending.order_by("target_id", "happened_at").values_list("due_at", flat=True).first()
    if due_at is None:
        return timedelta()
    return max(now - max(filter(None, (due_at, job.moved_at, job.started_at))), timedelta())
