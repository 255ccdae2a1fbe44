"""Describes one failed request as the portal's log record."""

import base64
import re
import traceback
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime
from types import TracebackType
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from errata_sdk.context import Context
from errata_sdk.headers import CALLER_HEADER, KEY_HEADER, SEED_HEADER
from errata_sdk.mappings import Verdict, class_name
from errata_sdk.observers import trace_id
from errata_sdk.work import Applied

READS = frozenset({"GET", "HEAD", "OPTIONS"})
MAX_MESSAGE_CHARS = 8_000
_MAX_TRACE_CHARS = 64_000
_DESCRIBED = "_errata_described"
_is_plain_path = re.compile(r"[\w/.-]*", re.ASCII).fullmatch
_is_visible = re.compile(rb"[!-~]*").fullmatch
_VISIBLE_ASCII = bytes(range(0x21, 0x7F))


@dataclass(slots=True)
class Request:
    """Header names are lower case. `body` is None unless every byte of it is known."""

    context: Context
    method: str
    target: str
    headers: Mapping[str, str]
    route: str | None = None
    user: str | None = None
    body: bytes | None = None
    no_body: str = "The body was over max_body_bytes or did not arrive whole."
    # Set once the request is reported; done when the report is on disk.
    saving: Future[None] | None = None
    # Set once the request is reported: the answer's `Errata-Applied` header.
    outcome: str | None = None

    @property
    def user_id(self) -> str | None:
        context = self.context
        return context.replay.user if context.replay else context.user or self.user

    @property
    def route_or_path(self) -> str:
        return self.route or self.target.partition("?")[0]


class Failure(NamedTuple):
    verdict: Verdict
    error: BaseException | None = None
    # What `error` was raised for, if that names the log better.
    cause: BaseException | None = None
    # In place of the exception's own.
    message: str | None = None
    # For a client error, which is no lost work.
    stage: str | None = None
    # Whether the service's own answer is to get the code and its status.
    amends_answer: bool = False

    @property
    def keeps_body(self) -> bool:
        """Reading a body that was turned away for its size or rate would undo the limit."""
        is_limited = self.verdict.status in (413, 429) and self.stage and not self.verdict.code
        return not (is_refusal(self.verdict.status) or is_limited)


def is_success(method: str, status: int) -> bool:
    """Form handlers answer a write that succeeded with a redirect."""
    return method not in READS and (200 <= status < 300 or status in (302, 303))


def is_refusal(status: int) -> bool:
    """A refused request is never replayed, and its body is often a password, so it is not kept."""
    return status in (401, 403)


def quote_path(path: str, safe: str = "/") -> str:
    """For a server that gives only the decoded path."""
    return path if _is_plain_path(path) else quote(path, safe)


def request_target(raw_path: bytes, query: bytes = b"") -> str:
    target = raw_path + b"?" + query if query else raw_path
    return target.decode() if _is_visible(target) else quote(target, safe=_VISIBLE_ASCII)


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(round(seconds * 1e6) / 1e6, UTC).isoformat()


def describe_exception(
    error: BaseException,
    max_trace_chars: int = _MAX_TRACE_CHARS,
    *,
    cause: BaseException | None = None,
    frames: TracebackType | None = None,
) -> dict[str, str]:
    """`cause` gives the class and the message. The trace is the whole chain's."""
    # TracebackException survives an exception whose __str__ raises.
    summary = traceback.TracebackException(type(error), error, error.__traceback__ or frames)
    named = traceback.TracebackException(type(cause), cause, None) if cause else summary
    vars(error)[_DESCRIBED] = True
    return {
        "exception_class": class_name(type(cause or error)),
        "message": (str(named) or str(summary))[:MAX_MESSAGE_CHARS],
        "stack_trace": "".join(summary.format())[-max_trace_chars:],
    }


def was_described(error: BaseException | None) -> bool:
    """Whether some report already has it."""
    return getattr(error, _DESCRIBED, False)


def describe(
    request: Request,
    failure: Failure,
    kept_headers: dict[str, str],
    applied: Applied | None,
) -> dict[str, Any]:
    context, headers, work = request.context, request.headers, request.context.work
    verdict, exchange = failure.verdict, context.exchange
    if work:
        kept_headers[SEED_HEADER] = work.chain.seed
    fields: dict[str, Any] = {
        "correlation_id": context.correlation_id,
        "error_code": verdict.code,
        "http_status": verdict.status,
        "message": f"The service answered {verdict.status}.",
        "screen": unquote(headers.get("x-screen", "")) or None,
        "replay_id": context.replay.id if context.replay else None,
        "trace_id": (exchange and exchange.trace_id) or trace_id(),
        "applied": applied,
        "guarded": True if work and work.is_wholly_guarded else None,
        "stage": failure.stage,
        "caller": unquote(headers.get(CALLER_HEADER, "")) or None,
        "request_context": present(
            {
                "method": request.method,
                "endpoint": request.target,
                "route": request.route,
                "user_id": request.user_id,
                "started_at": iso_time(work.started_at) if work else None,
                "content_type": headers.get("content-type"),
                "idempotency_key": headers.get(KEY_HEADER),
                "headers": kept_headers,
            }
        ),
    }
    if failure.error is not None:
        fields |= describe_exception(
            failure.error, cause=failure.cause, frames=exchange and exchange.traceback
        )
    if failure.message:
        fields["message"] = failure.message[:MAX_MESSAGE_CHARS]
    if not failure.keeps_body:
        fields["payload_omitted"] = "The request was refused."
    elif request.body is None:
        fields["payload_omitted"] = request.no_body
    elif request.body:
        fields["raw_payload_base64"] = base64.b64encode(request.body).decode()
    else:
        fields["raw_payload"] = ""
    return present(fields)


def present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
