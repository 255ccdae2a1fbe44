"""The outcome table: what each result does to its operation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import as_json, id_array
from errors.logs.models import NoReplay
from replay.jobs.brakes import Brakes
from replay.models import Attempt, AttemptOutcome, Item, ItemState, JobState, Operation, State, Target
from replay.operations.rules import honours_key
from replay.reasons import failure_reason
from replay.transactions.endings import deliver, release_item
from replay.transactions.unit_of_work import UnitOfWork
from replay.transport.outcomes import Outcome, Result

FIRST_BACKOFF_SECONDS = 1
MAX_BACKOFF_SECONDS = 300
# A 409 with Retry-After says that the first request under the key is still running. This many use no attempt,
# which with their backoff is about a quarter of an hour.
MAX_FREE_CONFLICTS = 12
# Two fresh answers within this time may show the same second.
STAMP_PRECISION = timedelta(seconds=1)


@dataclass(frozen=True, slots=True)
class Sent:
    attempt: Attempt
    result: Result
    # Masked.
    answer: str = ""
    # See `answers.is_stamped`.
    stamped: bool = False


def record(unit: UnitOfWork, target: Target | None, sends: Sequence[Sent]) -> None:
    items = unit.load(Item, [sent.attempt.item_id for sent in sends])
    operations = unit.load(Operation, [sent.attempt.operation_id for sent in sends])

    def is_late(attempt: Attempt) -> bool:
        item = items.get(attempt.item_id)
        return item is None or item.attempt_id != attempt.id or item.state != ItemState.SENDING

    rows = [
        _row(sent, operations[sent.attempt.operation_id]) | {"late": is_late(sent.attempt)}
        for sent in sends
        if sent.attempt.operation_id in operations
    ]
    saving = {"results": as_json(rows), "ids": id_array(sent.attempt.id for sent in sends), "now": unit.now}
    new = {attempt_id for (attempt_id,) in run_prepared_sql(__package__, "finish_attempts", saving)}
    brakes = Brakes(unit, target)
    for sent in sends:
        attempt, result = sent.attempt, sent.result
        if attempt.id not in new:
            continue
        item, operation = items.get(attempt.item_id), operations[attempt.operation_id]
        if result.outcome is Outcome.QUEUED:
            if item is not None and target is not None and not is_late(attempt):
                item.lease_until = unit.now + timedelta(seconds=target.result_timeout_seconds)
            continue
        unit.outcomes[result.outcome.value] += 1
        if item is not None and not is_late(attempt):
            _apply(unit, target, item, operation, sent)
            brakes.observe(item, result)
        elif result.outcome is Outcome.DELIVERED:
            _settle_late(unit, item, operation, attempt)
        elif _is_partial(result) and item is not None and item.state == ItemState.PENDING:
            operation.doubt = True
            release_item(unit, item, operation, ItemState.IN_DOUBT, "partly_applied")


def expire(unit: UnitOfWork, items: Sequence[Item]) -> None:
    """Each outcome is unknown. A dead sender says nothing about the target; a task with no result does."""
    attempts = unit.load(Attempt, [item.attempt_id for item in items if item.attempt_id])
    targets = unit.load(Target, [item.target_id for item in items if item.target_id])
    for item, operation in unit.with_operations(items):
        attempt = attempts[item.attempt_id or 0]
        was_queued, target = attempt.outcome == AttemptOutcome.QUEUED, targets.get(item.target_id or 0)
        attempt.outcome, attempt.kind = AttemptOutcome.LOST, "no_result" if was_queued else "lost"
        unit.outcomes[AttemptOutcome.LOST.value] += 1
        lost = Result(outcome=Outcome.UNKNOWN, kind=attempt.kind)
        _apply(unit, target, item, operation, Sent(attempt, lost))
        if was_queued:
            Brakes(unit, target).observe(item, lost)


def _row(sent: Sent, operation: Operation) -> dict[str, object]:
    result = sent.result
    return {
        "id": sent.attempt.id,
        "outcome": result.outcome,
        "kind": result.kind,
        "status": result.status,
        "error_code": result.error_code,
        "answer": "" if operation.no_replay == NoReplay.ERASED else sent.answer,
        "duration_ms": min(round(result.duration_seconds * 1000), 2**31 - 1),
    }


def _apply(unit: UnitOfWork, target: Target | None, item: Item, operation: Operation, sent: Sent) -> None:
    result, job = sent.result, unit.job(item.job_id)
    # It has begun, even if the clock was since set back to before its start.
    job.started_at, job.moved_at = min(job.started_at or unit.now, unit.now), unit.now
    if result.outcome is Outcome.DELIVERED:
        deliver(unit, operation, item)
        return
    if futile := _why_not_again(sent):
        operation.doubt = True
        release_item(unit, item, operation, ItemState.IN_DOUBT, futile)
        return
    reason = failure_reason(result.kind, result.error_code)
    if result.outcome is Outcome.UNAUTHORIZED or result.kind == "too_late":
        # The operation is not at fault.
        item.tries -= 1
    operation.doubt |= result.outcome is Outcome.UNKNOWN
    due_at = unit.now + _backoff(item.tries, result)
    if result.outcome is Outcome.REJECTED:
        release_item(unit, item, operation, ItemState.REJECTED, reason)
    elif target is None or result.outcome is Outcome.FAILED or _is_exhausted(target, item):
        release_item(unit, item, operation, ItemState.FAILED, reason)
    elif operation.doubt and not (sent.attempt.deduplicated and honours_key(target, operation, at=due_at)):
        release_item(unit, item, operation, ItemState.IN_DOUBT, reason)
    elif job.state == JobState.CANCELLED:
        release_item(unit, item, operation, ItemState.CANCELLED, reason)
    else:
        unit.move(item, ItemState.PENDING, reason)
        item.due_at, operation.state = due_at, State.PENDING


def _why_not_again(sent: Sent) -> str:
    """For a failure that the same request under the same key cannot safely mend, or cannot mend at all."""
    result = sent.result
    if result.partly_applied:
        return "partly_applied"
    if result.kind in ("task_in_doubt", "no_result"):
        return result.kind
    would_go_again = result.outcome in (Outcome.RETRY, Outcome.UNKNOWN)
    return "stored_answer" if would_go_again and (result.stored or _repeats_an_answer(sent)) else ""


def _is_partial(result: Result) -> bool:
    return result.partly_applied or result.kind == "task_in_doubt"


def _repeats_an_answer(sent: Sent) -> bool:
    attempt = sent.attempt
    if not (sent.stamped and sent.answer and attempt.deduplicated):
        return False
    return Attempt.objects.filter(
        operation_id=attempt.operation_id,
        item_id=attempt.item_id,
        finished_at__lte=attempt.started_at - STAMP_PRECISION,
        status=sent.result.status,
        answer=sent.answer,
    ).exists()


def _is_exhausted(target: Target, item: Item) -> bool:
    if item.tries < target.max_attempts:
        return False
    conflicts = Attempt.objects.filter(
        operation_id=item.operation_id, item_id=item.id, status=409, outcome=AttemptOutcome.UNKNOWN
    )
    return item.tries - min(conflicts.count(), MAX_FREE_CONFLICTS) >= target.max_attempts


def _backoff(tries: int, result: Result) -> timedelta:
    if result.outcome is Outcome.UNAUTHORIZED or result.kind in ("too_late", "lost"):
        return timedelta()
    seconds = min(FIRST_BACKOFF_SECONDS * 2 ** (tries - 1), MAX_BACKOFF_SECONDS) * random.uniform(0.8, 1)
    return timedelta(seconds=max(seconds, result.retry_after_seconds or 0))


def _settle_late(unit: UnitOfWork, item: Item | None, operation: Operation, attempt: Attempt) -> None:
    if attempt.number <= operation.closed_attempts or operation.state == State.DELIVERED:
        return
    holder = unit.reservations([operation]).get(operation.id)
    if holder is not None and holder is not item:
        unit.move(holder, ItemState.SKIPPED, "delivered")
    deliver(unit, operation, item)
