"""Replays by policy, and resumes such a job when its target is well again."""

from datetime import datetime, timedelta

from django.db.models import Q
from django.utils import timezone

from errors.base.access.actors import system_actor
from replay.jobs.control import resume_job, start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Job, JobState, Kind, Operation, Pause, State, Target
from replay.models.operations import taken_by
from replay.operations.requests import each_request
from replay.operations.revisions import lacks_approval, last_edits
from replay.operations.rules import Rules
from replay.targets.health import probe_targets

MAX_PER_JOB = 5000
PAGE = 1000
PROBE_EVERY = timedelta(minutes=1)
SELF_HEALING = (Pause.FAILING, Pause.TRIAL)
ACTOR = "automatic replay"


def run_automatic(*, now: datetime | None = None) -> None:
    now = now or timezone.now()
    live = Job.objects.filter(automatic=True, state__in=[JobState.RUNNING, JobState.PAUSED])
    jobs = {target_id: job for job in live for target_id in job.target_ids}
    willing = Target.objects.filter(Q(automatic=True) | Q(kind=Kind.KAFKA), automatic_paused="")
    due = [each for each in willing.select_related("application") if _is_due(each, jobs.get(each.pk), now)]
    if due:
        probe_targets(due)
    for target in due:
        if not target.healthy:
            continue
        if job := jobs.get(target.pk):
            resume_job(system_actor(target.application, ACTOR), job.pk, only_after=SELF_HEALING)
        else:
            _run(target, now)


def resumes_itself(job: Job, targets: list[Target]) -> bool:
    """Whether a passing health check will end its pause."""
    if not (job.automatic and job.pause in SELF_HEALING):
        return False
    redriven = Rules(job.application).redriven_services
    return any(
        (target.service_name in redriven if target.is_kafka else target.automatic)
        and not target.automatic_paused
        for target in targets
    )


def _is_due(target: Target, job: Job | None, now: datetime) -> bool:
    if target.is_kafka and target.service_name not in Rules(target.application).redriven_services:
        return False
    if target.healthy is False and target.checked_at and now - target.checked_at < PROBE_EVERY:
        return False
    every = timedelta(minutes=target.automatic_every_minutes)
    if job is None:
        return target.automatic_ran_at is None or now - target.automatic_ran_at >= every
    # A probe can pass while real requests fail, so each pause lasts longer than the one before.
    wait = min(PROBE_EVERY * 2 ** min(job.pauses - 1, 16), every)
    return job.pause in SELF_HEALING and now - (job.moved_at or now) >= wait


def _run(target: Target, now: datetime) -> None:
    # Of two runs that overlap, one gets the target.
    unchanged = Target.objects.filter(pk=target.pk, automatic_ran_at=target.automatic_ran_at)
    if not unchanged.update(automatic_ran_at=now) or not (ids := _eligible(target, now)):
        return
    actor = system_actor(target.application, ACTOR)
    job = preview_job(actor, Selection(operation_ids=ids), automatic=True, wait_seconds=float("inf"))
    start_job(actor, job.pk)
    if len(ids) == MAX_PER_JOB:
        Target.objects.filter(pk=target.pk).update(automatic_ran_at=None)


def _eligible(target: Target, now: datetime) -> list[int]:
    rules = Rules(target.application)
    rows = Operation.objects.filter(
        taken_by(target.kind),
        application=target.application,
        state__in=[State.OPEN, State.FAILED],
        service_name=target.service_name,
        imported=False,
        kept_back=False,
    ).order_by("id")
    if not target.is_kafka:
        codes = [name for name, code in rules.codes.items() if code.replay_policy == "automatic"]
        oldest = now - timedelta(hours=target.automatic_max_age_hours, days=1)
        rows = rows.filter(error_codes__contained_by=codes, received_at__gte=oldest)
    ids: list[int] = []
    after = 0
    while len(ids) < MAX_PER_JOB and (page := list(rows.filter(id__gt=after)[:PAGE])):
        after = page[-1].pk
        edits = last_edits(page)
        allowed = [
            operation
            for operation in page
            if target.takes(operation.environment)
            and not lacks_approval(operation, edits.get(operation.pk), target)
            and _is_backoff_over(operation, target, now)
            and not rules.why_not_automatic(operation, target, at=now)
        ]
        ids += [
            each.pk for each, request in each_request(allowed) if not rules.obstacle(each, target, request)
        ]
    return ids[:MAX_PER_JOB]


def _is_backoff_over(operation: Operation, target: Target, now: datetime) -> bool:
    """A failed operation is tried in the next run, then in every second run, every fourth and so on."""
    if operation.state != State.FAILED or operation.changed_at is None:
        return True
    skipped_runs = (1 << min(max(operation.automatic_runs - 1, 0), 10)) - 1
    return now - operation.changed_at >= timedelta(minutes=target.automatic_every_minutes) * skipped_runs
