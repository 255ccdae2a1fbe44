"""A delivery that came back as a dead letter."""

from replay.models import KeptRequest, Kind, Operation, State, Target
from replay.operations.folded_logs import FoldedLog, take_request
from replay.transactions.endings import begin_round, deliver, rest
from replay.transactions.unit_of_work import UnitOfWork

_MAX_COUNTED = 30_000


def is_parked(operation: Operation, target: Target | None) -> bool:
    return target is not None and operation.reopened >= target.max_attempts


def reopen(unit: UnitOfWork, operation: Operation, log: FoldedLog) -> None:
    """The record may be back before its delivery report is: then it is itself the proof of delivery."""
    may_have_left = operation.doubt or operation.state in (State.SENDING, State.DELIVERED)
    if not may_have_left or operation.state == State.DISMISSED or operation.no_replay == "erased":
        return
    deliver(unit, operation, unit.reservations([operation]).get(operation.pk))
    begin_round(operation)
    # The new record carries any edit, its hop count, and the topic that it failed on this time.
    take_request(operation, log)
    KeptRequest.objects.filter(operation_id=operation.pk).delete()
    operation.edited, operation.delivered_at = False, None
    operation.reopened = min(operation.reopened + 1, _MAX_COUNTED)
    targets = Target.objects.filter(application_id=unit.application_id, kind=Kind.KAFKA)
    parked = is_parked(operation, targets.filter(service_name=operation.service_name).first())
    operation.resting = State.FAILED if parked else State.OPEN
    rest(unit, operation)
