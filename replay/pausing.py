"""Stops all replay until an admin resumes it. A restored database has forgotten the latest sends."""

from django.utils.translation import gettext_noop

from errors.base.access.actors import Actor, system_actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.prepared import run_prepared_sql
from errors.base.core.text import clean
from replay.jobs.brakes import pause
from replay.models import Job, JobState, Pause, Target
from replay.models.upkeep import DatabaseOrigin
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction

RESTORED = gettext_noop(
    "The database was restored, or a standby took over. The latest sends may not be recorded."
)


def pause_everything(reason: str) -> None:
    """In every application. An admin then resumes each job, and each target's automatic replay."""
    for application in Application.objects.all():
        with replay_transaction(application.pk) as unit:
            _pause_application(unit, clean(reason, 500) or str(Pause.EVERYTHING.label))
            _remember_origin(unit)


def pause_if_restored(unit: UnitOfWork) -> bool:
    """Pauses the application, once, when this is no longer the database that its sends were recorded in.

    Call it in the transaction that claims, so that no failover can come between the two.
    """
    stored, present = _origins(unit.application_id)
    if stored == present:
        return False
    if stored is not None:
        _pause_application(unit, RESTORED)
    _remember_origin(unit)
    return stored is not None


def notice_restore() -> None:
    """So that the pause shows before anyone tries to send, and every backup has an origin to compare."""
    for application_id in Application.objects.values_list("id", flat=True):
        stored, present = _origins(application_id)
        if stored != present:
            with replay_transaction(application_id) as unit:
                pause_if_restored(unit)


def _origins(application_id: int) -> tuple[str | None, str]:
    [(stored, present)] = run_prepared_sql(__package__, "origins", {"application_id": application_id})
    return stored, present


def _remember_origin(unit: UnitOfWork) -> None:
    _, present = _origins(unit.application_id)
    DatabaseOrigin.objects.update_or_create(application_id=unit.application_id, defaults={"origin": present})


def _pause_application(unit: UnitOfWork, reason: str) -> None:
    application = Application.objects.get(pk=unit.application_id)
    live = Job.objects.filter(application=application, state__in=[JobState.RUNNING, JobState.PAUSED])
    for job in unit.track(live):
        job.state = JobState.RUNNING
        pause(unit, job, Pause.EVERYTHING, reason)
    for target in unit.track(Target.objects.filter(application=application)):
        target.automatic_paused = reason
    audit(system_actor(application), "replay.pause_everything", application, reason=reason)


def resume_automatic(actor: Actor, target_id: int) -> Target:
    actor.require(Target.access.change)
    with replay_transaction(actor.application.pk) as unit:
        [target] = unit.track([actor.get(Target.objects.all(), pk=target_id)])
        if target.automatic_paused:
            audit(actor, "target.resume_automatic", target, before={"paused": target.automatic_paused})
            target.automatic_paused = ""
    return target
