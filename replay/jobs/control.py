"""Start, pause, resume and cancel. Repeating any of them is harmless."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.access.roles import Permission
from errors.base.core.problems import Conflict, Invalid
from replay.jobs.brakes import begin_trial, pause
from replay.jobs.changes import Contents
from replay.jobs.patches import patch_of
from replay.jobs.previews import INLINE_SECONDS, PREVIEW_LIFE, preview_job
from replay.jobs.reserving import keep_back, release_some, reserve_some, tend_job
from replay.jobs.selections import Selection
from replay.models import Item, ItemState, Job, JobState, Pause, Resend, Target
from replay.models.jobs import TRIAL_SIZE
from replay.operations.decisions import mark_not_applied, with_stored_answers
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction
from replay.worker_leases import wake_sender

LATEST_START = timedelta(days=30)
# A form's time has no seconds, and a program's clock may be a little behind.
START_GRACE = timedelta(minutes=2)


def start_job(
    actor: Actor,
    job_id: int,
    *,
    limit: int | None = None,
    trial: int = TRIAL_SIZE,
    start_at: datetime | None = None,
    version: str | None = None,
) -> Job:
    """With `version`, it is refused unless the job is as it was shown. Without, it takes later edits."""
    with _changing(actor, job_id) as (unit, job):
        if job.started_at and job.state != JobState.CANCELLED:
            return job
        _check_startable(unit, job, start_at)
        contents = Contents.of(job)
        if contents.moves:
            raise Conflict(_("A target's address or headers have changed. Make a new preview."))
        _accept(contents, version)
        job.moved_at = unit.now
        job.state, job.started_at = JobState.RUNNING, max(start_at or unit.now, unit.now)
        job.limit_left, job.trial_size = limit, trial
        reserve_some(unit, job)
        begin_trial(job)
        _forget_failures(unit, job)
        options = {"limit": limit, "trial": trial, "start_at": job.started_at}
        options |= {name: value for name in ("resend", "approved_by") if (value := getattr(job, name))}
        audit(actor, "job.start", job, after=options | {"counts": job.counts}, reason=job.force_reason)
        wake_sender()
    return _tended(job)


def _check_startable(unit: UnitOfWork, job: Job, start_at: datetime | None) -> None:
    if job.state == JobState.PREPARING:
        raise Conflict(_("The preview is still being prepared."))
    if job.state == JobState.CANCELLED:
        raise Conflict(_("The job was cancelled. Make a new preview."))
    if unit.now - job.created_at > PREVIEW_LIFE:
        raise Conflict(_("The preview has expired. Make a new one."))
    if len(unit.load(Target, job.target_ids)) < len(job.target_ids):
        raise Conflict(_("A target was deleted after this preview. Make a new one."))
    if start_at and start_at > unit.now + LATEST_START:
        raise Invalid(_("A job can wait for %(days)s days at most.") % {"days": LATEST_START.days})
    if start_at and start_at < unit.now - START_GRACE:
        raise Invalid(_("The start time has passed. Choose a later one, or none to start now."))


def _accept(contents: Contents, version: str | None) -> None:
    """Fixes the bodies and addresses that the job sends from now on."""
    contents.require_version(version)
    if contents.awaits_approval:
        raise Conflict(_("A second person must approve this job first."))
    job = contents.job
    if not contents.is_approved:
        job.approved_version, job.approved_by, job.approved_at = "", "", None
    job.last_edit_id, job.addresses = contents.last_edit_id, contents.addresses


def pause_job(actor: Actor, job_id: int) -> Job:
    with _changing(actor, job_id) as (unit, job):
        _require_started(job)
        if job.state == JobState.PAUSED and job.automatic and job.pause != Pause.PERSON:
            # Replaces the reason for its pause, or a passing health check would resume it.
            job.state = JobState.RUNNING
        if pause(unit, job, Pause.PERSON, f"({actor.name})"):
            audit(actor, "job.pause", job)
    return job


def resume_job(
    actor: Actor, job_id: int, *, only_after: Collection[str] = (), version: str | None = None
) -> Job:
    """With `only_after`, it resumes only from those pauses, and with a new trial.

    It goes on to the addresses that its targets have now.
    """
    with _changing(actor, job_id) as (unit, job):
        _require_started(job)
        if job.state != JobState.PAUSED or (only_after and job.pause not in only_after):
            return job
        if job.pause == Pause.EVERYTHING:
            actor.require(Permission.MANAGE)
        if only_after:
            begin_trial(job)
        before = {"pause": job.pause, "addresses": job.addresses}
        _accept(Contents.of(job), version)
        audit(actor, "job.resume", job, before=before, after={"addresses": job.addresses})
        job.state, job.pause, job.pause_detail, job.moved_at = JobState.RUNNING, "", "", unit.now
        _forget_failures(unit, job)
        wake_sender()
    return job


def cancel_job(actor: Actor, job_id: int) -> Job:
    with _changing(actor, job_id) as (unit, job):
        if job.state in (JobState.FINISHED, JobState.CANCELLED):
            return job
        audit(actor, "job.cancel", job, before={"state": job.state}, after={"state": JobState.CANCELLED})
        job.state, job.finished_at, job.reserving = JobState.CANCELLED, unit.now, False
        job.pause = job.pause_detail = ""
        keep_back(unit, Item.objects.filter(job=job, state=ItemState.SENDING))
        release_some(unit, job)
    return _tended(job)


def preview_again(
    actor: Actor,
    job: Job,
    *,
    selection: Selection | None = None,
    patch: bytes | None = None,
    force_reason: str | None = None,
) -> Job:
    """A new job, so that nobody starts something other than what they looked at. It replaces a preview.

    What is not given is as in `job`, but a started job's force is not repeated.
    """
    selection = selection or Selection.of(job)
    if selection == Selection():
        raise Conflict(_("The job's filter named a user who has been erased."))
    reason = force_reason if force_reason is not None else "" if job.started_at else job.force_reason
    force = force_reason is not None or bool(reason)
    again = preview_job(
        actor,
        selection,
        patch=patch or patch_of(job),
        force=force,
        reason=reason,
        resend=job.resend,
        follows=job,
    )
    if job.state == JobState.PREVIEW:
        cancel_job(actor, job.pk)
    return again


def send_again(actor: Actor, operation_ids: Collection[int], reason: str, *, new_key: bool = False) -> Job:
    """Marks operations in doubt as not applied, and sends each again with the body that it had.

    The job stays a preview if a second person must approve it.
    """
    if new_key and set(operation_ids) - with_stored_answers(actor.application, operation_ids):
        raise Conflict(_("A new key is only for operations whose target repeats a stored answer."))
    settled = mark_not_applied(actor, operation_ids, reason)
    resend = Resend.NEW_KEY if new_key else Resend.SAME_KEY
    job = preview_job(actor, Selection(operation_ids=settled), resend=resend, wait_seconds=float("inf"))
    return job if Contents.of(job).awaits_approval else start_job(actor, job.pk)


@contextmanager
def _changing(actor: Actor, job_id: int) -> Iterator[tuple[UnitOfWork, Job]]:
    actor.require(Job.access.change)
    with replay_transaction(actor.application.pk) as unit:
        [job] = unit.track([actor.get(Job.objects.all(), pk=job_id)])
        yield unit, job


def _forget_failures(unit: UnitOfWork, job: Job) -> None:
    for target in unit.load(Target, job.target_ids).values():
        target.failures_in_a_row = 0


def _require_started(job: Job) -> None:
    if job.state in (JobState.PREPARING, JobState.PREVIEW):
        raise Conflict(_("The job has not been started."))


def _tended(job: Job) -> Job:
    """Reserves or releases the rest of a modest job at once. A worker finishes a large one."""
    deadline = time.monotonic() + INLINE_SECONDS / 3
    while time.monotonic() < deadline and (
        job.reserving or (job.state == JobState.CANCELLED and job.counts[ItemState.PENDING])
    ):
        job = tend_job(job.pk, job.application_id)
    return job
