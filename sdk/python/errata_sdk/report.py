"""Describes one failed request as the portal's log record."""

import base64
import traceback
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from errata_sdk.context import Context
from errata_sdk.mappings import Verdict, class_name

# Any header can carry a credential, so only those known to be harmless are reported.
SAFE_HEADERS = frozenset(
    {
        "accept",
        "accept-language",
        "content-encoding",
        "traceparent",
        "user-agent",
        "x-app-version",
        "x-request-id",
    }
)
_MAX_MESSAGE_CHARS = 8_000
_MAX_TRACE_CHARS = 64_000
_VISIBLE_ASCII = bytes(range(0x21, 0x7F))


@dataclass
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

    @property
    def route_or_path(self) -> str:
        return self.route or self.target.partition("?")[0]


def is_reported(status: int) -> bool:
    return status >= 500 or status in (401, 404)


def is_refusal(status: int) -> bool:
    """A refused request is never replayed, and its body is often a password, so it is not kept."""
    return status in (401, 403)


def request_target(raw_path: bytes, query: bytes) -> str:
    return quote(raw_path + b"?" + query if query else raw_path, safe=_VISIBLE_ASCII)


def describe_exception(error: BaseException, max_trace_chars: int = _MAX_TRACE_CHARS) -> dict[str, str]:
    # TracebackException survives an exception whose __str__ raises.
    summary = traceback.TracebackException.from_exception(error)
    return {
        "exception_class": class_name(type(error)),
        "message": str(summary)[:_MAX_MESSAGE_CHARS],
        "stack_trace": "".join(summary.format())[-max_trace_chars:],
    }


def describe(
    request: Request, verdict: Verdict, error: BaseException | None, kept_headers: Collection[str]
) -> dict[str, Any]:
    context, headers = request.context, request.headers
    fields: dict[str, Any] = {
        "correlation_id": context.correlation_id,
        "error_code": verdict.code,
        "http_status": verdict.status,
        "message": f"The service answered {verdict.status}.",
        "screen": unquote(headers.get("x-screen", "")) or None,
        "replay_id": context.replay.id if context.replay else None,
        "request_context": _present(
            {
                "method": request.method,
                "endpoint": request.target,
                "route": request.route,
                "user_id": context.replay.user if context.replay else context.user or request.user,
                "content_type": headers.get("content-type"),
                "idempotency_key": headers.get("idempotency-key"),
                "headers": {name: value for name, value in headers.items() if name in kept_headers},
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
