"""What a task takes along from the request or the task that starts it."""

import sys
from typing import Any

from errata_sdk.celery.messages import APPLIED, ATTEMPT, CORRELATION, USER, signatures_in
from errata_sdk.celery.runs import Run, current_run
from errata_sdk.context import current
from errata_sdk.headers import KEY_HEADER, REPLAY_HEADER


def stamp(sender: str, headers: dict[str, Any], **_: Any) -> None:
    """Receives `before_task_publish`, whose sender is the task's name."""
    if (context := current.get()) is None:
        return
    headers.setdefault(CORRELATION, context.correlation_id)
    run = current_run.get()
    if run and headers.get("id") == run.request.id:
        _hand_on(run, headers)
    elif context.work and not (run and sys.exception() and _reports_the_failure(run, sender)):
        # Whether the broker took it is not known here, and it may run whatever becomes of its sender.
        context.work.committed.add(object())
    if user := context.exchange.user_id() if context.exchange else context.user:
        headers.setdefault(USER, user)


def _hand_on(run: Run, headers: dict[str, Any]) -> None:
    """To its own retry or replacement, which is the same work."""
    run.is_handed_on = True
    own = vars(run.request)
    headers.update({name: own[name] for name in (REPLAY_HEADER, ATTEMPT, KEY_HEADER) if name in own})
    if run.applied(sys.exception()) in ("maybe", "yes"):
        headers[APPLIED] = "maybe"


def _reports_the_failure(run: Run, name: str) -> bool:
    """An error callback is no part of the task's work. A chord's own comes from its last member."""
    request = run.request
    of_chord = [each["options"].get("link_error") for each in signatures_in([request.chord, request.chain])]
    return any(each["task"] == name for each in signatures_in([request.errbacks, of_chord]))
