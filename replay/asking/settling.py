"""Asks targets in rounds, and settles what they are sure about."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial

from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor, system_actor
from errors.base.access.audit import audit
from errors.base.access.models import Application
from errors.base.core.problems import Conflict, NotFound
from replay.asking import schedule
from replay.asking.questions import questions_about
from replay.asking.workers import ask_workers, starting_others, task_questions
from replay.celery.config import CeleryTarget
from replay.models import Kind, Operation, Question, State, Target, TaskResult
from replay.operations import decisions
from replay.operations.identity import replay_id
from replay.reasons import failure_reason
from replay.targets.transports import transport_of
from replay.transactions.unit_of_work import replay_transaction
from replay.transport.asking import MAX_QUESTIONS, Reply, ask
from replay.transport.target import HttpTarget

MAX_ASK_SECONDS = 10
# After this, a person's request starts no new round and leaves the rest to the workers.
FOREGROUND_SECONDS = 5
WAIT_AFTER_FAILURE = timedelta(minutes=1)
ANSWERS_AT_ONCE = 1000
ACTOR = "asking the service"

Batch = tuple[Target, list[Operation]]


@dataclass
class Tally:
    applied: int = 0
    not_applied: int = 0
    unknown: int = 0
    still_running: int = 0
    queued: int = 0
    # A key of `reasons.REASONS` for each target that gave no usable answer, by its label.
    failures: dict[str, str] = field(default_factory=dict)


def ask_due(*, now: datetime | None = None) -> bool:
    """One round for every target. True if another has work at once."""
    now = now or timezone.now()
    schedule.forget_settled()
    targets = askable().exclude(~Q(ask_failure=""), asked_at__range=(now - WAIT_AFTER_FAILURE, now))
    batches = _batches({target: schedule.in_doubt_at(target) for target in targets}, now)
    _ask_round(batches, now, Tally())
    return any(len(batch) == MAX_QUESTIONS and not target.ask_failure for target, batch in batches)


def ask_now(actor: Actor, operation_ids: Collection[int] | None = None) -> Tally:
    """About these operations, or all in doubt, whatever their backoff."""
    actor.require(Operation.access.change)
    now, deadline = timezone.now(), time.monotonic() + FOREGROUND_SECONDS
    chosen = Operation.objects.filter(application=actor.application)
    if operation_ids is not None:
        chosen = chosen.filter(id__in=operation_ids)
        if chosen.count() < len(set(operation_ids)):
            raise NotFound(_("This application has no such item."))
    targets = askable().filter(application=actor.application)
    wanted = {target: schedule.in_doubt_at(target) & chosen for target in targets}
    count = sum(rows.count() for rows in wanted.values())
    if not count:
        raise Conflict(_("None of these is in doubt at a target that can be asked."))
    audit(actor, "operation.ask", f"{count} operations")
    tally = Tally()
    for rows in wanted.values():
        Question.objects.filter(operation__in=rows).delete()
        tally.still_running += rows.filter(schedule.still_running(now)).count()
    answering = wanted
    while time.monotonic() < deadline and (batches := _batches(answering, now)):
        _ask_round(batches, now, tally)
        answering = {target: wanted[target] for target, _batch in batches if not target.ask_failure}
    tally.queued += sum(schedule.due(rows, now).count() for rows in wanted.values())
    return tally


def askable() -> QuerySet[Target]:
    can_answer = ~Q(applied_path="") | Q(kind=Kind.CELERY, idempotent=True)
    return Target.objects.filter(can_answer).select_related("application")


def _batches(wanted: Mapping[Target, QuerySet[Operation]], now: datetime) -> list[Batch]:
    batches = [(target, list(schedule.due(rows, now)[:MAX_QUESTIONS])) for target, rows in wanted.items()]
    return [(target, batch) for target, batch in batches if batch]


def _ask_round(batches: Sequence[Batch], now: datetime, tally: Tally) -> None:
    """All targets at once, so that any number that hang cost one timeout."""
    asked = []
    for target, batch in batches:
        # First, so that neither a crash nor an overlapping run asks about the same ones again at once.
        schedule.postpone(batch, now)
        transport = transport_of(target)
        hurried = replace(transport, timeout_seconds=min(transport.timeout_seconds, MAX_ASK_SECONDS))
        tally.unknown += len(batch)
        if isinstance(hurried, CeleryTarget) and (questions := task_questions(hurried, batch)):
            asked.append((target, batch, partial(ask_workers, hurried, questions), questions))
        elif isinstance(hurried, HttpTarget) and (questions := questions_about(hurried, batch)):
            asked.append((target, batch, partial(ask, hurried, questions), questions))
    if not asked:
        return

    async def ask_all() -> list[Reply]:
        return await asyncio.gather(*(send() for _target, _batch, send, _questions in asked))

    with ThreadPoolExecutor(1) as thread:
        replies = thread.submit(asyncio.run, ask_all()).result()
    for (target, batch, _send, questions), reply in zip(asked, replies, strict=True):
        target.ask_failure = failure_reason(reply.failure)
        Target.objects.filter(pk=target.pk).update(asked_at=now, ask_failure=target.ask_failure)
        if target.ask_failure:
            tally.failures[target.label] = target.ask_failure
        elif target.kind == Kind.CELERY:
            # Their answers come later.
            tally.queued, tally.unknown = tally.queued + len(questions), tally.unknown - len(questions)
        answered = {question["replay_id"] for question in questions} & reply.applied.keys()
        verdicts = {each: reply.applied[name] for each in batch if (name := replay_id(each)) in answered}
        settled = _settle(target.application, verdicts) if verdicts else Counter()
        tally.applied += settled[True]
        tally.not_applied += settled[False]
        tally.unknown -= settled.total()


def take_workers_answers() -> bool:
    """Says whether there may be more."""
    answers = list(TaskResult.objects.filter(outcome__in=TaskResult.ANSWERS).order_by("id")[:ANSWERS_AT_ONCE])
    operations = Operation.objects.in_bulk([each.operation_id for each in answers])
    verdicts: dict[int, dict[Operation, bool]] = defaultdict(dict)
    for answer in answers:
        operation = operations.get(answer.operation_id)
        if operation and answer.is_about(operation) and answer.question == schedule.question_of(operation):
            verdicts[operation.application_id][operation] = answer.outcome == TaskResult.Outcome.APPLIED
    for application in Application.objects.filter(id__in=verdicts):
        said = verdicts[application.pk]
        unproved = starting_others([operation for operation, applied in said.items() if applied])
        _settle(application, {each: applied for each, applied in said.items() if each not in unproved})
    TaskResult.objects.filter(id__in=[each.pk for each in answers]).delete()
    return len(answers) == ANSWERS_AT_ONCE


def _settle(application: Application, verdicts: Mapping[Operation, bool]) -> Counter[bool]:
    actor = system_actor(application, ACTOR)
    with replay_transaction(application.pk):
        current = Operation.objects.filter(state=State.IN_DOUBT).in_bulk([each.pk for each in verdicts])
        valid = {
            asked.pk: applied
            for asked, applied in verdicts.items()
            if asked.pk in current and schedule.question_of(current[asked.pk]) == schedule.question_of(asked)
        }
        if applied_ids := [each for each, applied in valid.items() if applied]:
            decisions.mark_applied(actor, applied_ids, "The service says that it was applied.")
        if other_ids := [each for each, applied in valid.items() if not applied]:
            decisions.mark_not_applied(
                actor, other_ids, "The service says that it was not applied.", keep_back=False
            )
    return Counter(valid.values())
