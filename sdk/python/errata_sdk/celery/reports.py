"""Tells the portal how tasks ended."""

import base64
import json
import logging
import time
from collections.abc import Mapping
from concurrent.futures import wait
from typing import Any

from errata_sdk.celery.messages import (
    APPLIED,
    ATTEMPT,
    JSON,
    METHOD,
    USER,
    Message,
    correlation_id_of,
    named_arguments,
    queue_of,
    text_header,
)
from errata_sdk.context import Context
from errata_sdk.core import SAVE_SECONDS, Errata
from errata_sdk.headers import REPLAY_HEADER
from errata_sdk.mappings import unwrap
from errata_sdk.observers import trace_id
from errata_sdk.outbox import TASK_RESULTS
from errata_sdk.replay import Replay
from errata_sdk.report import describe_exception, is_refusal, iso_time, present
from errata_sdk.work import Applied, Work

logger = logging.getLogger("errata_sdk")

# The attribute by which a guarded task's function is known.
GUARD = "errata_guard"

_OUTCOMES = {"yes": "succeeded", "maybe": "in_doubt"}


def guard_mark(app: Any, name: str) -> Any:
    """The guard and the function of a guarded task, or None."""
    return getattr(getattr(app.tasks.get(name), "run", None), GUARD, None)


def context_of(headers: Mapping[str, Any], service: str, work: Work | None = None) -> Context:
    """Whoever can write to the broker can run any task, so a replay's headers need no signature."""
    context = Context(correlation_id_of(headers), service, work)
    context.user = text_header(headers, USER)
    if replay_id := text_header(headers, REPLAY_HEADER):
        context.replay = Replay(replay_id, context.user)
    return context


class Reports:
    """A report is on disk when its method returns, so before a late acknowledgement."""

    def __init__(self, app: Any, errata: Errata) -> None:
        self.app = app
        self.errata = errata

    def killed(self, message: Message, error: BaseException) -> None:
        """Nobody knows how far it came."""
        context = context_of(message.headers, self.errata.service)
        is_guarded = guard_mark(self.app, message.name) is not None and APPLIED not in message.headers
        self.failure(message, error, "maybe", context, guarded=is_guarded)

    def failure(
        self,
        message: Message,
        error: BaseException,
        applied: Applied | None,
        context: Context,
        *,
        guarded: bool,
    ) -> None:
        """Never raises. `guarded` says that its key alone tells whether it was applied."""
        try:
            fields = self._describe(message, unwrap(error), applied, context) | present(
                {"guarded": guarded or None}
            )
            saving = self.errata.start().outbox.add_log(fields, expendable=False)
            wait([saving] if saving else [], SAVE_SECONDS)
        except Exception:
            logger.exception("A failure report was LOST.")
            fields = {}
        if message.replay_id:
            facts = {name: fields.get(name) for name in ("error_code", "exception_class")}
            self.result(message, _OUTCOMES.get(applied or "", "failed"), **facts)
        else:
            self.errata.count(METHOD, message.name)

    def result(self, message: Message, outcome: str, **facts: str | None) -> None:
        """Of a replay."""
        duration_ms = round((time.time() - message.started_at) * 1000)
        names = {"replay_id": message.replay_id, "attempt": message.headers.get(ATTEMPT)}
        self.send([present(names | facts) | {"outcome": outcome, "duration_ms": duration_ms}])

    def send(self, results: list[dict[str, Any]]) -> None:
        """At once, since a job waits for them. One that is lost leaves its operation in doubt."""
        try:
            self.errata.spool.put(TASK_RESULTS, [json.dumps(each).encode() for each in results])
        except Exception:
            logger.exception("The result of a replayed task was LOST.")
        self.errata.start().wake()

    def _describe(
        self, message: Message, error: BaseException, applied: Applied | None, context: Context
    ) -> dict[str, Any]:
        verdict = self.errata.mappings().for_exception(error, message.name)
        request = {
            "method": METHOD,
            "endpoint": message.name,
            "user_id": context.user,
            "started_at": iso_time(message.started_at),
            "content_type": message.body and JSON,
            "idempotency_key": message.key,
        }
        task = {
            "id": message.id,
            "queue": queue_of(self.app, message.delivery),
            "retries": message.headers.get("retries"),
            "priority": message.delivery.get("priority"),
            "reply_to": message.delivery.get("reply_to") or None,
        }
        fields = {
            "correlation_id": context.correlation_id,
            "trace_id": trace_id(),
            "error_code": verdict.code,
            "replay_id": message.replay_id,
            "applied": applied,
            "request_context": present(request),
            **describe_exception(error),
        }
        if is_refusal(verdict.status):
            fields["payload_omitted"] = "The task was refused."
        elif message.body is None:
            fields["payload_omitted"] = "Only a JSON message of Celery's protocol 2 can be replayed."
        elif len(message.body) > self.errata.max_body_bytes:
            fields["payload_omitted"] = "The body was over max_body_bytes."
        else:
            fields["raw_payload_base64"] = base64.b64encode(message.body).decode()
            task |= {"headers": self._headers(message), "arguments": named_arguments(self.app, message)}
        return present(fields) | {"task": present(task)}

    def _headers(self, message: Message) -> dict[str, Any]:
        """Without credentials. RabbitMQ adds times, which JSON cannot hold."""
        headers = json.loads(json.dumps(message.headers, default=str))
        texts = {name.lower(): value for name, value in headers.items() if isinstance(value, str)}
        dropped = texts.keys() - self.errata.reportable(texts).keys()
        return {name: value for name, value in headers.items() if name.lower() not in dropped}
