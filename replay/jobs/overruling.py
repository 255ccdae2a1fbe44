"""A person's decisions where the evidence is missing or wrong. Each is audited."""

from collections.abc import Collection

from django.utils.translation import gettext as _
from msgspec.structs import replace

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core.problems import Conflict, Invalid
from replay.jobs.control import preview_again
from replay.jobs.evidence import splittable, without_entry_point
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Job, JobState, Operation, State
from replay.operations.chains import mark_entry_point
from replay.operations.decisions import decide
from replay.operations.splitting import SPLITTING, split_apart
from replay.transactions.endings import reset_state
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction
from replay.worker_leases import wake_sender

BATCH = 1000

_OVERRULABLE = (State.OPEN, State.REJECTED, State.FAILED, State.SUPERSEDED, State.RECOVERED)


def can_overrule(operation: Operation) -> bool:
    is_kept_from_sending = operation.withheld or operation.state == State.RECOVERED
    return bool(is_kept_from_sending) and operation.state in _OVERRULABLE and not operation.no_replay


def send_anyway(actor: Actor, operation_ids: Collection[int], reason: str) -> Job:
    """Previews operations that the evidence keeps from being sent. A later success still closes them."""

    def overrule(unit: UnitOfWork, operations: list[Operation]) -> None:
        if not all(map(can_overrule, operations)):
            raise Conflict(_("Choose only operations that are recovered, superseded or left to a person."))
        for operation in operations:
            if operation.base_state == State.RECOVERED:
                operation.base_state, operation.delivered_at = State.OPEN, None
            operation.withheld, operation.outer_id = "", None
            operation.overruled_at, operation.kept_back = unit.now, True
            reset_state(unit, operation)

    overruled = decide(actor, "overrule", operation_ids, _OVERRULABLE, reason, overrule)
    return preview_job(actor, Selection(operation_ids=overruled))


def name_entry_point(actor: Actor, job_id: int, service_name: str) -> Job:
    """For each chain in the preview that has this service. Returns a new preview."""
    actor.require(Job.access.change)
    job = _preview(actor, job_id)
    if service_name not in job.summary.get("evidence", {}).get("entry_points", ()):
        raise Invalid(_("No chain in this preview has a failure in that service."))
    ids = list(without_entry_point(job))
    for start in range(0, len(ids), BATCH):
        with replay_transaction(job.application_id) as unit:
            marked = mark_entry_point(
                unit, list(unit.load(Operation, ids[start : start + BATCH]).values()), service_name
            )
            audit(
                actor,
                "operation.entry_point",
                job,
                after={"service_name": service_name, "operations": marked},
            )
    return preview_again(actor, job)


def split_all(actor: Actor, job_id: int) -> Job:
    """Returns a new preview, which has the new operations too."""
    actor.require(SPLITTING.change)
    job = _preview(actor, job_id)
    created = split_apart(actor, list(splittable(job).values_list("id", flat=True)))
    selection = Selection.of(job)
    if selection.operation_ids is not None:
        selection = replace(selection, operation_ids=[*selection.operation_ids, *created])
    elif selection.operations is not None:
        selection = replace(selection, up_to_id=max([selection.up_to_id, *created]))
    return preview_again(actor, job, selection=selection)


def ignore_reports(actor: Actor, job_id: int) -> Job:
    """The job no longer waits for reports of successes. Those that do arrive still count."""
    actor.require(Job.access.change)
    with replay_transaction(actor.application.pk) as unit:
        [job] = unit.track([actor.get(Job.objects.all(), pk=job_id)])
        if job.state not in (JobState.RUNNING, JobState.PAUSED):
            raise Conflict(_("Only a running or paused job waits for reports."))
        if not job.ignores_reports:
            job.ignores_reports = True
            audit(actor, "job.ignore_reports", job)
            wake_sender()
    return job


def _preview(actor: Actor, job_id: int) -> Job:
    job = actor.get(Job.objects.all(), pk=job_id)
    if job.state != JobState.PREVIEW:
        raise Conflict(_("This can be done only in a preview."))
    return job
