"""Applies a task once, and tells the portal whether one was applied."""

import inspect
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial, wraps
from typing import TYPE_CHECKING, Any
from uuid import NAMESPACE_OID, uuid5

from celery import current_task
from celery.exceptions import Ignore
from kombu.utils.json import dumps, loads

from errata_sdk.celery.messages import METHOD, text_header
from errata_sdk.celery.reports import GUARD, Reports, guard_mark
from errata_sdk.context import current_work
from errata_sdk.headers import KEY_HEADER
from errata_sdk.once import Guard, Key, KeyRunningError

if TYPE_CHECKING:
    from celery import Task

# The task that the portal sends to ask "was this applied?".
QUESTION = "errata.was_applied"
RETRY_SECONDS = 5
_SESSION = ("session", inspect.Parameter.KEYWORD_ONLY)
# The stored answer of a task that ended with `Ignore`.
_IGNORED = b""
# The arguments of the `Ignore` that `Task.replace` raises.
_REPLACED = ("Replaced by new task",)
_WROTE_AND_REPLACED = "A guarded task cannot both write and replace itself, so its writes were rolled back."

Function = Callable[..., Any]


def once(guard: Guard) -> Callable[[Function], Function]:
    """Goes right below `@app.task`. Its key and result commit with the work, and a repeat gets that result.

    A function with a keyword-only `session` is given the SQLAlchemy session that it must write through.
    """

    def decorate(function: Function) -> Function:
        if hasattr(function, "apply_async"):
            raise TypeError("Put @once below @app.task.")
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if (each.name, each.kind) != _SESSION]
        takes_session = len(own) < len(signature.parameters)

        @wraps(function)
        def guarded(*args: Any, **kwargs: Any) -> Any:
            def work(session: Any) -> Any:
                return function(*args, **kwargs, **({"session": session} if takes_session else {}))

            task = current_task
            if task and task.request.id and getattr(task.run, GUARD, None) is mark:
                return _run_once(guard, task, work)
            # It was called as a plain function, so it has no key.
            with guard.transaction() as transaction:
                return work(transaction.session)

        mark = (guard, function)
        vars(guarded).update({GUARD: mark, "__signature__": signature.replace(parameters=own)})
        return guarded

    return decorate


def _run_once(guard: Guard, task: "Task", work: Callable[[Any], Any]) -> Any:
    request = task.request
    sent = text_header({**(request.headers or {}), **vars(request)}, KEY_HEADER) or str(request.id)
    key = Key.of(sent, METHOD, task.name, content=dumps([request.args, request.kwargs], sort_keys=True))
    try:
        answer = guard.run(key, partial(_answer_of, work))
    except KeyRunningError as error:
        # Its twin may yet fail, so this one neither succeeds nor gives up.
        raise task.retry(exc=error, countdown=RETRY_SECONDS, max_retries=request.retries + 1) from error
    if answer == _IGNORED:
        raise Ignore
    # A chain's steps have their ids already. Celery would give a callback a new one at each repeat.
    for number, callback in enumerate(_tasks_of(None if request.is_eager else request.callbacks)):
        callback["options"].setdefault("task_id", str(uuid5(NAMESPACE_OID, f"{key.id}/{number}")))
    return loads(answer)


def _answer_of(work: Callable[[Any], Any], session: Any) -> bytes:
    try:
        return dumps(work(session)).encode()
    except Ignore as ending:
        if ending.args != _REPLACED:
            return _IGNORED
        # No key is stored, since a repeat must send the replacement again.
        if session:
            session.flush()
        if (watched := current_work()) and watched.uncommitted:
            raise RuntimeError(_WROTE_AND_REPLACED) from ending
        raise


def _tasks_of(canvas: Any) -> Iterator[dict[str, Any]]:
    """Not a signature that is an argument or a link, which may be sent many times."""
    if isinstance(canvas, list):
        for each in canvas:
            yield from _tasks_of(each)
    elif canvas and canvas.get("subtask_type"):
        yield from _tasks_of([canvas["kwargs"].get(part) for part in ("tasks", "header", "body")])
    elif canvas:
        yield canvas


def answer_questions(app: Any, reports: Reports) -> None:
    @app.task(name=QUESTION, ignore_result=True, shared=False)
    def was_applied(questions: list[dict[str, Any]]) -> None:
        answers = [(each, _was_applied(app, each)) for each in questions]
        reports.send(
            [
                {name: each[name] for name in ("replay_id", "question")}
                | {"outcome": "applied" if applied else "not_applied"}
                for each, applied in answers
                if applied is not None
            ]
        )


def _was_applied(app: Any, question: dict[str, Any]) -> bool | None:
    name = question["task"]
    if (mark := guard_mark(app, name)) is None:
        return None
    guard: Guard = mark[0]
    keys = [Key.of(sent, METHOD, name) for sent in question["idempotency_keys"]]
    since = question.get("guarded_since")
    return guard.applied(keys, guarded_since=datetime.fromisoformat(since) if since else None)
