"""Asks a service's Celery workers about tasks in doubt. The question is a task, and its answer a report."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

from replay.asking.questions import is_guarded, sent_revisions, tries_of
from replay.asking.schedule import question_of, unanswered
from replay.celery.broker import CelerySender
from replay.celery.canvas import read_canvas
from replay.celery.config import CeleryTarget
from replay.celery.messages import Publication, read_envelope
from replay.models import Attempt, Operation
from replay.operations.identity import replay_id
from replay.operations.requests import each_request, key_for
from replay.transport.asking import Reply
from replay.transport.exceptions import RefusedError

QUESTION_TASK = "errata.was_applied"
# So that questions do not pile up while the workers are down.
QUESTION_LIFE = timedelta(minutes=10)


def task_questions(target: CeleryTarget, operations: Sequence[Operation]) -> list[dict[str, Any]]:
    """Leaves out a task that the target could not send."""
    revisions, tries, questions = sent_revisions(operations), tries_of(operations), []
    # A copy that still waits in the queue has stored no key yet, so a missing key proves nothing.
    unended = set(
        unanswered(Attempt.objects.filter(operation__in=operations)).values_list("operation_id", flat=True)
    )
    for operation, request in each_request(operations):
        if request is None:
            continue
        try:
            target.check_tasks([request.exact.endpoint])
            queue = read_envelope(request.exact.envelope)["queue"]
        except RefusedError:
            continue
        keys = {key_for(operation, request.exact, each) for each in (0, *revisions[operation.pk])}
        is_provable = operation.pk not in unended and is_guarded(operation, tries[operation.pk])
        questions.append(
            {
                "replay_id": replay_id(operation),
                "question": question_of(operation),
                "task": request.exact.endpoint,
                "queue": queue,
                "idempotency_keys": sorted(keys),
                "guarded_since": operation.first_at.isoformat() if is_provable else None,
            }
        )
    return questions


def starting_others(operations: Sequence[Operation]) -> set[Operation]:
    """That such a task was applied does not prove that it went on to start its chain and callbacks."""
    found = set()
    for operation, request in each_request(operations):
        with suppress(RefusedError):
            if request and ((canvas := read_canvas(request.body.exact)).chain or canvas.callbacks):
                found.add(operation)
    return found


async def ask_workers(target: CeleryTarget, questions: Sequence[dict[str, Any]]) -> Reply:
    """In each task's own queue, whose workers are sure to know it."""
    by_queue = defaultdict(list)
    for question in questions:
        by_queue[question["queue"]].append(question)
    sender = CelerySender(target)
    try:
        results = await asyncio.gather(*(sender.publish(_publication(*each)) for each in by_queue.items()))
    finally:
        await sender.close()
    return Reply(failure=next((result.kind for result in results if result.kind), ""))


def _publication(queue: str, questions: list[dict[str, Any]]) -> Publication:
    headers = {
        "lang": "py",
        "task": QUESTION_TASK,
        "id": str(uuid4()),
        "argsrepr": "(...)",
        "kwargsrepr": "{}",
    }
    headers["expires"] = (datetime.now(UTC) + QUESTION_LIFE).isoformat()
    return Publication(queue, json.dumps([[questions], {}, {}]).encode(), headers, {})
