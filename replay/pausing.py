"""Stops all replay until an admin resumes it. A restored database has forgotten the latest sends."""

from errors.base.access.actors import Actor, system_actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.access.roles import Permission
from errors.base.core.prepared import run_prepared_sql
from errors.base.core.text import clean
from replay.books.books import Books, open_books
from replay.delivery.brakes import pause
from replay.models import Job, JobState, Pause, Target
from replay.models.books import DatabaseOrigin

RESTORED = "The database was restored, or a standby took over. The latest sends may not be recorded."


def pause_everything(reason: str) -> None:
    """In every application. An admin then resumes each job, and each target's automatic replay."""
    for application in Application.objects.all():
        with open_books(application.pk) as books:
            _pause_application(books, clean(reason, 500) or str(Pause.EVERYTHING.label))
            _remember_origin(books)


def pause_if_restored(books: Books) -> bool:
    """Pauses the application, once, when this is no longer the database that its sends were recorded in.

    Call it in the transaction that claims, so that no failover can come between the two.
    """
    stored, present = _origins(books.application_id)
    if stored == present:
        return False
    if stored is not None:
        _pause_application(books, RESTORED)
    _remember_origin(books)
    return stored is not None


def notice_restore() -> None:
    """So that the pause shows before anyone tries to send, and every backup has an origin to compare."""
    for application_id in Application.objects.values_list("id", flat=True):
        stored, present = _origins(application_id)
        if stored != present:
            with open_books(application_id) as books:
                pause_if_restored(books)


def _origins(application_id: int) -> tuple[str | None, str]:
    [(stored, present)] = run_prepared_sql(__package__, "origins", {"application_id": application_id})
    return stored, present


def _remember_origin(books: Books) -> None:
    _, present = _origins(books.application_id)
    DatabaseOrigin.objects.update_or_create(application_id=books.application_id, defaults={"origin": present})


def _pause_application(books: Books, reason: str) -> None:
    application = Application.objects.get(pk=books.application_id)
    live = Job.objects.filter(application=application, state__in=[JobState.RUNNING, JobState.PAUSED])
    for job in books.track(live):
        job.state = JobState.RUNNING
        pause(books, job, Pause.EVERYTHING, reason)
    for target in books.track(Target.objects.filter(application=application)):
        target.automatic_paused = reason
    audit(system_actor(application), "replay.pause_everything", application, reason=reason)


def resume_automatic(actor: Actor, target_id: int) -> Target:
    actor.require(Permission.MANAGE)
    with open_books(actor.application.pk) as books:
        [target] = books.track([actor.get(Target.objects.all(), pk=target_id)])
        if target.automatic_paused:
            audit(actor, "target.resume_automatic", target, before={"paused": target.automatic_paused})
            target.automatic_paused = ""
    return target
