"""Stops all replay until an admin resumes it. A restored database has forgotten the latest sends."""

from errors.access.actors import Actor, system_actor
from errors.access.audit import audit
from errors.access.models import Application
from errors.access.roles import Permission
from errors.core.text import clean
from replay.books.books import open_books
from replay.delivery.brakes import pause
from replay.models import Job, JobState, Pause, Target


def pause_everything(reason: str) -> None:
    """In every application. An admin then resumes each job, and each target's automatic replay."""
    reason = clean(reason, 500) or str(Pause.EVERYTHING.label)
    for application in Application.objects.all():
        with open_books(application.pk) as books:
            live = Job.objects.filter(application=application, state__in=[JobState.RUNNING, JobState.PAUSED])
            for job in books.track(live):
                job.state = JobState.RUNNING
                pause(books, job, Pause.EVERYTHING, reason)
            Target.objects.filter(application=application).update(automatic_paused=reason)
            audit(system_actor(application), "replay.pause_everything", application, reason=reason)


def resume_automatic(actor: Actor, target_id: int) -> Target:
    actor.require(Permission.MANAGE)
    with open_books(actor.application.pk) as books:
        [target] = books.track([actor.get(Target.objects.all(), pk=target_id)])
        if target.automatic_paused:
            audit(actor, "target.resume_automatic", target, before={"paused": target.automatic_paused})
            target.automatic_paused = ""
    return target
