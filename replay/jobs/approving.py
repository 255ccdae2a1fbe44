"""A second person's approval of a job, where a target asks for one."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.problems import Conflict, Forbidden
from replay.jobs.changes import Contents, edits_in
from replay.models import Job, JobState, Revision
from replay.operations.editing import is_same_person
from replay.transactions.unit_of_work import replay_transaction


def why_cannot_approve(actor: Actor, contents: Contents) -> str:
    """A sentence, or empty if they are a second person to the job and to every edit that it would approve."""
    if is_same_person(actor.application, actor.name, contents.job.created_by):
        return _("You made this job, so someone else must approve it.")
    authors = _unapproved_edits(contents).values_list("made_by", flat=True).distinct()
    if any(is_same_person(actor.application, actor.name, author) for author in authors):
        return _("You edited a payload in this job. Someone else must first approve that edit.")
    return ""


def _unapproved_edits(contents: Contents) -> QuerySet[Revision]:
    guarded = [target.pk for target in contents.targets if target.needs_approval]
    return edits_in(contents.job, target_id__in=guarded).filter(approved_by="", operation__edited=True)


def approve_job(actor: Actor, job_id: int, *, version: str | None = None) -> Job:
    """Also approves the edits that it will send. It starts nothing."""
    actor.require(Job.access.change)
    with replay_transaction(actor.application.pk) as unit:
        [job] = unit.track([actor.get(Job.objects.all(), pk=job_id)])
        contents = Contents.of(job)
        contents.require_version(version)
        if job.state not in (JobState.PREVIEW, JobState.RUNNING, JobState.PAUSED):
            raise Conflict(_("Only a preview, or a job that has not ended, can be approved."))
        if not contents.needs_approval:
            raise Conflict(_("Its target does not ask for a second person."))
        if refusal := why_cannot_approve(actor, contents):
            raise Forbidden(refusal)
        approved = _unapproved_edits(contents).update(approved_by=actor.name)
        if approved or not contents.is_approved:
            job.approved_by, job.approved_at, job.approved_version = actor.name, unit.now, contents.version
            audit(actor, "job.approve", job, after={"version": contents.version, "edits": approved})
    return job
