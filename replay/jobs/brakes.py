"""When a job pauses itself: a failed trial, a failing target, a run of rejections, or refused credentials."""

from errors.base.access.actors import system_actor
from errors.base.access.audit import audit
from replay.models import Item, ItemState, Job, JobState, Pause, Target
from replay.transactions.unit_of_work import UnitOfWork
from replay.transport.outcomes import Outcome, Result

FAILURES_TO_PAUSE = 20
REJECTIONS_TO_PAUSE = 20


def pause(unit: UnitOfWork, job: Job, why: Pause, detail: str = "") -> bool:
    """False if it was not running."""
    if job.state != JobState.RUNNING:
        return False
    job.state, job.pause, job.pause_detail, job.moved_at = JobState.PAUSED, why, detail, unit.now
    return True


def begin_trial(job: Job) -> None:
    """A job no larger than its trial has nothing to hold back."""
    job.trial_left, job.trial_delivered = job.trial_size if job.remaining > job.trial_size else 0, 0


class Brakes:
    def __init__(self, unit: UnitOfWork, target: Target | None) -> None:
        self.unit, self.target = unit, target

    def observe(self, item: Item, result: Result) -> None:
        job, target = self.unit.job(item.job_id), self.target
        if target is None or result.kind == "too_late":
            return
        # A rejection shows that the target is up and reading requests.
        if result.outcome in (Outcome.DELIVERED, Outcome.REJECTED):
            target.failures_in_a_row = 0
        elif not (result.status == 409 and item.reserved):  # A 409 only asks to wait.
            target.failures_in_a_row += 1
        self._count_rejections(job, target, result)
        if result.outcome is Outcome.UNAUTHORIZED:
            self._pause(job, Pause.UNAUTHORIZED, target)
        elif target.failures_in_a_row >= FAILURES_TO_PAUSE:
            self._pause(job, Pause.FAILING, target)
        if job.trial_left and not item.reserved:
            job.trial_left -= 1
            job.trial_delivered += item.state == ItemState.DELIVERED
            if job.trial_delivered * 2 > job.trial_size:
                job.trial_left = 0
            elif not job.trial_left:
                self._pause(job, Pause.TRIAL, target)

    def _count_rejections(self, job: Job, target: Target, result: Result) -> None:
        """For each job and target, so that deliveries elsewhere hide no run. Only a delivery ends one."""
        key = str(target.pk)
        if result.outcome is Outcome.DELIVERED and job.rejections.get(key):
            job.rejections = job.rejections | {key: 0}
        elif result.outcome is Outcome.REJECTED and result.sent and job.state == JobState.RUNNING:
            run = job.rejections.get(key, 0) + 1
            job.rejections = job.rejections | {key: run % REJECTIONS_TO_PAUSE}
            if run == REJECTIONS_TO_PAUSE:
                self._pause(job, Pause.REJECTING, target)

    def _pause(self, job: Job, why: Pause, target: Target) -> None:
        if job.remaining and pause(self.unit, job, why, f"({target.service_name})"):
            job.pauses += 1
            audit(system_actor(job.application), "job.pause", job, reason=why.value)
