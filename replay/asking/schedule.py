"""Which operations may be asked about, and when."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Lower, Trim

from replay.models import Attempt, AttemptOutcome, Operation, Question, State, Target
from replay.models.operations import SEVERAL_HOSTS, taken_by
from replay.models.targets import MAX_TIMEOUT_SECONDS
from replay.targets.time_limits import lease

FIRST_BACKOFF = timedelta(minutes=1)
MAX_BACKOFF = timedelta(hours=6)
# A send that got no final answer may leave as late as its lease allows, and then wait in a queue for as long
# as its signature is good. The last minute is for its handler.
MAY_RUN_FOR = lease(MAX_TIMEOUT_SECONDS) + timedelta(minutes=5) + timedelta(minutes=1)

# These come from a handler or a task that has ended. A gateway's 502 or 504, a 202 and a 409 do not.
_FINAL = Q(status__in=[200, 201, 204, 302, 303, 500]) & ~Q(kind="unread_answer") | Q(kind="task_in_doubt")
_UNKNOWN = Q(outcome__in=[AttemptOutcome.SENDING, AttemptOutcome.LOST, AttemptOutcome.UNKNOWN])


def in_doubt_at(target: Target) -> QuerySet[Operation]:
    """Without those delivered before and then forced: the service would answer for the first delivery."""
    rows = Operation.objects.alias(where=Lower(Trim("environment"))).filter(
        taken_by(target.kind),
        application_id=target.application_id,
        state=State.IN_DOUBT,
        service_name=target.service_name,
        where__in=target.taken_environments,
        no_replay="",
        delivered_at=None,
    )
    return rows.exclude(host=SEVERAL_HOSTS) if target.serves_hosts else rows


def still_running(now: datetime) -> Exists:
    recent = Attempt.objects.filter(operation=OuterRef("pk"), started_at__gt=now - MAY_RUN_FOR)
    return Exists(unanswered(recent))


def unanswered(attempts: QuerySet[Attempt]) -> QuerySet[Attempt]:
    return attempts.filter(_UNKNOWN).exclude(_FINAL)


def question_of(operation: Operation) -> str:
    """A verdict is about the operation as it was when asked. A send or a log since then changes this."""
    return f"{operation.attempts}.{operation.logs}.{operation.round}"


def due(operations: QuerySet[Operation], now: datetime) -> QuerySet[Operation]:
    # A due time beyond the longest backoff is ignored: the clock has been set back since.
    backing_off = Question.objects.filter(
        operation=OuterRef("pk"), attempts=OuterRef("attempts"), due_at__gt=now, due_at__lte=now + MAX_BACKOFF
    )
    return operations.filter(~still_running(now), ~Exists(backing_off)).order_by("id")


def postpone(operations: Sequence[Operation], now: datetime) -> None:
    earlier = Question.objects.in_bulk([operation.pk for operation in operations])
    questions = []
    for operation in operations:
        last = earlier.get(operation.pk)
        times = last.times_asked if last and last.attempts == operation.attempts else 0
        wait = min(FIRST_BACKOFF * 2 ** min(times, 16), MAX_BACKOFF)
        questions.append(
            Question(
                operation=operation, attempts=operation.attempts, times_asked=times + 1, due_at=now + wait
            )
        )
    Question.objects.bulk_create(
        questions,
        update_conflicts=True,
        unique_fields=["operation"],
        update_fields=["attempts", "times_asked", "due_at"],
    )


def forget_settled() -> None:
    in_doubt = Operation.objects.filter(pk=OuterRef("operation_id"), state=State.IN_DOUBT)
    Question.objects.filter(~Exists(in_doubt)).delete()
