"""What became of a replayed task: takes its worker's report, and records it on the attempt."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from errors.base.core.text import clean
from errors.base.jsontext import text
from errors.ingest.intake import Arrival, Kind, Refused
from errors.ingest.records import record_members
from errors.ingest.work import MAX_NAME_LENGTH
from errors.registry.codes import canonical_code
from replay.delivery.recording import Sent, record
from replay.models import Attempt, Item, Operation, Target, TaskResult
from replay.operations.identity import read_identity
from replay.transactions.unit_of_work import UnitOfWork, replay_transaction
from replay.transport.outcomes import Outcome, Result

BATCH = 1000
MAX_QUESTION_LENGTH = 40
MAX_INTEGER = 2**31 - 1


class _Row(NamedTuple):
    # The columns of a TaskResult.
    values: dict[str, object]
    # An attempt takes a result once, so one that is sent again needs no receipt.
    key: None = None


def read_task_result(raw: bytes, arrival: Arrival) -> _Row:
    get = {name: text(value) for name, value in record_members(raw).items()}.get
    identity, attempt = read_identity(get("replay_id", "")), _whole(get("attempt", ""))
    is_answer = get("outcome") in TaskResult.ANSWERS
    if not (identity and (attempt or is_answer)):
        raise Refused(
            gettext_noop("A task's result needs the `replay_id` and `attempt` that it was sent with.")
        )
    if get("outcome") not in TaskResult.Outcome.values:
        raise Refused(
            gettext_noop("`outcome` must be `succeeded`, `failed`, `in_doubt`, `applied` or `not_applied`.")
        )
    code, exception_class = (
        clean(arrival.rules.masker.mask_text(get(name, "")), MAX_NAME_LENGTH)
        for name in ("error_code", "exception_class")
    )
    return _Row(
        {
            "application_id": arrival.rules.application_id,
            "operation_id": identity[0],
            "salt": identity[1],
            "attempt": attempt,
            "outcome": get("outcome"),
            "question": clean(get("question", ""), MAX_QUESTION_LENGTH),
            "duration_ms": _whole(get("duration_ms", "")),
            "error_code": canonical_code(code),
            "exception_class": exception_class,
        }
    )


def _whole(spelled: str) -> int:
    """Zero for what is not a number that a column can hold."""
    try:
        number = float(spelled)
    except ValueError:
        number = math.nan
    return int(number) if 0 <= number <= MAX_INTEGER else 0


def write_task_results(rows: Sequence[_Row], received_at: datetime) -> set[bytes]:
    TaskResult.objects.bulk_create([TaskResult(**row.values) for row in rows])
    return set()


TASK_RESULT = Kind("task result", read_task_result, write_task_results)


def record_task_results(unit: UnitOfWork) -> None:
    """A batch of the application's. One that names no attempt at a task is dropped."""
    waiting = list(_results().filter(application=unit.application_id).order_by("id")[:BATCH])
    if not waiting:
        return
    operations = unit.load(Operation, {each.operation_id for each in waiting})
    results = {
        (each.operation_id, each.attempt): each
        # Where a broker delivered one send twice, the success counts.
        for each in sorted(waiting, key=lambda each: each.outcome == TaskResult.Outcome.SUCCEEDED)
        if (operation := operations.get(each.operation_id)) and each.is_about(operation)
    }
    attempts = list(Attempt.objects.filter(operation_id__in=[each for each, _ in results]).order_by("id"))
    items = unit.load(Item, [attempt.item_id for attempt in attempts])
    by_target = defaultdict(list)
    for attempt in attempts:
        if result := results.get((attempt.operation_id, attempt.number)):
            item = items.get(attempt.item_id)
            by_target[(item and item.target_id) or 0].append(_sent(attempt, result))
    for target_id, sends in by_target.items():
        record(unit, unit.load(Target, [target_id]).get(target_id), sends)
    TaskResult.objects.filter(id__in=[each.pk for each in waiting]).delete()


def record_waiting_task_results() -> None:
    """The sender takes those of running jobs sooner."""
    for application_id in set(_results().values_list("application_id", flat=True)):
        with replay_transaction(application_id) as unit:
            record_task_results(unit)


def _results() -> QuerySet[TaskResult]:
    return TaskResult.objects.exclude(outcome__in=TaskResult.ANSWERS)


def _sent(attempt: Attempt, reported: TaskResult) -> Sent:
    outcome, kind = {
        TaskResult.Outcome.SUCCEEDED: (Outcome.DELIVERED, ""),
        TaskResult.Outcome.FAILED: (Outcome.FAILED, "task_failed"),
        TaskResult.Outcome.IN_DOUBT: (Outcome.UNKNOWN, "task_in_doubt"),
    }[TaskResult.Outcome(reported.outcome)]
    result = Result(
        outcome=outcome,
        kind=kind,
        error_code=reported.error_code,
        duration_seconds=reported.duration_ms / 1000,
    )
    return Sent(attempt, result, reported.exception_class)
