"""Describes one failed request as the portal's log record."""

import base64
import re
import traceback
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from urllib.parse import quote, unquote

from errata_sdk.context import Context
from errata_sdk.headers import CALLER_HEADER, KEY_HEADER, SEED_HEADER
from errata_sdk.mappings import Verdict, class_name
from errata_sdk.work import Applied

READS = frozenset({"GET", "HEAD", "OPTIONS"})
_MAX_MESSAGE_CHARS = 8_000
_MAX_TRACE_CHARS = 64_000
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


def is_reported(status: int) -> bool:
    return status >= 500 or status in (401, 404)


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


def describe_exception(error: BaseException, max_trace_chars: int = _MAX_TRACE_CHARS) -> dict[str, str]:
    # TracebackException survives an exception whose __str__ raises.
    summary = traceback.TracebackException.from_exception(error)
    return {
        "exception_class": class_name(type(error)),
        "message": str(summary)[:_MAX_MESSAGE_CHARS],
        "stack_trace": "".join(summary.format())[-max_trace_chars:],
    }


def describe(
    request: Request,
    verdict: Verdict,
    error: BaseException | None,
    kept_headers: dict[str, str],
    applied: Applied | None,
) -> dict[str, Any]:
    context, headers, work = request.context, request.headers, request.context.work
    if work:
        kept_headers[SEED_HEADER] = work.chain.seed
    fields: dict[str, Any] = {
        "correlation_id": context.correlation_id,
        "error_code": verdict.code,
        "http_status": verdict.status,
        "message": f"The service answered {verdict.status}.",
        "screen": unquote(headers.get("x-screen", "")) or None,
        "replay_id": context.replay.id if context.replay else None,
        "applied": applied,
        "caller": unquote(headers.get(CALLER_HEADER, "")) or None,
        "request_context": _present(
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
    if error is not None:
        fields |= describe_exception(error)
    if is_refusal(verdict.status):
        fields["payload_omitted"] = "The request was refused."
    elif request.body is None:
        fields["payload_omitted"] = "The body was over max_body_bytes or did not arrive whole."
    elif request.body:
        fields["raw_payload_base64"] = base64.b64encode(request.body).decode()
    else:
        fields["raw_payload"] = ""
    return _present(fields)


def _present(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
