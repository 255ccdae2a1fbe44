"""Sentry's SDK and OpenTelemetry, where the service has imported them. Their failures are not ours."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any


def trace_id() -> str | None:
    """Of OpenTelemetry's active span."""
    with suppress(Exception):
        if (span := _active_span()) and (number := span.get_span_context().trace_id):
            return f"{number:032x}"
    return None


def show_unhandled(error: BaseException, scope: Mapping[str, Any]) -> None:
    """For an exception that stops in our ASGI middleware, inside theirs. The answer will end the span."""
    with suppress(Exception):
        if sentry := sys.modules.get("sentry_sdk"):
            with sentry.new_scope() as own:
                own.add_event_processor(_as_unhandled)
                sentry.capture_exception(error)
    with suppress(Exception):
        if span := _active_span():
            span.record_exception(error)
            span.set_status(sys.modules["opentelemetry.trace"].StatusCode.ERROR, type(error).__name__)
    with suppress(Exception):
        # FastAPI's own telemetry reports exceptions as log records.
        scope["fastapi.telemetry"].logger.emit(
            exception=error,
            event_name="http.server.request.exception",
            severity_number=sys.modules["opentelemetry._logs"].SeverityNumber.ERROR,
            severity_text="ERROR",
        )


def _as_unhandled(event: Any, _hint: object) -> Any:
    for exception in event["exception"]["values"]:
        exception["mechanism"]["handled"] = False
    return event


def _active_span() -> Any:
    trace = sys.modules.get("opentelemetry.trace")
    return trace and trace.get_current_span()
