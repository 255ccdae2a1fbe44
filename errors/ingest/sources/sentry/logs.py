"""An event that came with a server's key, as a log."""

from django.utils.translation import gettext_noop

from errors.ingest.intake import Arrival, Kind, Refused
from errors.ingest.lines.services import host_service
from errors.ingest.records import FROM_HEADERS, Record, json_object, json_string
from errors.ingest.rows import log_row
from errors.ingest.sources.sentry.events import Event
from errors.ingest.sources.sentry.trail import MAX_SHOWN_BYTES, trail_members
from errors.ingest.writing import LogRow, write_logs
from errors.logs.routes import path_of

_KEPT = ("level", "logger", "platform", "server_name", "transaction", "tags", "extra", "fingerprint")


def read_server_event(raw: bytes, arrival: Arrival) -> LogRow:
    event = failure_in(raw)
    headers = event.pairs("request", "headers")
    from_headers = {
        FROM_HEADERS[n.lower()]: value for n, value in headers.items() if n.lower() in FROM_HEADERS
    }
    path = path_of(event.text("request", "url"))
    is_route = event.text("transaction_info", "source") == "route"
    fields = {
        "timestamp": event.text("timestamp"),
        "event_id": event.id,
        "service_name": _service_of(event),
        "error_code": event.tags.get("error_code", ""),
        "correlation_id": event.tags.get("correlation_id", ""),
        "screen": event.tags.get("screen", ""),
        "exception_class": event.exception_class,
        "message": event.message,
        "stack_trace": event.stack_trace,
        "environment": event.text("environment"),
        "release": event.text("release"),
        "trace_id": event.text("contexts", "trace", "trace_id"),
        "user_id": event.user_id,
        "method": event.text("request", "method"),
        "endpoint": f"{path}?{event.query}" if path and event.query else path,
        # Node names a route as "POST /orders/:id".
        "route": event.text("transaction").rpartition(" ")[2] if is_route else "",
    }
    status = event.text("contexts", "response", "status_code")
    extra = {name: event.members[name] for name in _KEPT if name in event.members}
    if template := event.message_template:
        extra["message_template"] = json_string(template)
    record = Record(
        fields=from_headers | {name: value for name, value in fields.items() if value},
        http_status=int(status) if len(status) == 3 and status.isdecimal() and "1" <= status < "6" else None,
        headers=headers,
        extra=json_object(extra | trail_members(event, arrival.rules.masker, room=MAX_SHOWN_BYTES // 2)),
        body=event.body,
        body_altered=True,
        claims={"level": event.text("level")},
    )
    return log_row(record, arrival)


def failure_in(raw: bytes) -> Event:
    event = Event(raw)
    if not (event.exception_class or event.message or event.tags.get("error_code")):
        raise Refused(
            gettext_noop("An event needs an exception, a message, a stack or the tag `error_code`.")
        )
    return event


def _service_of(event: Event) -> str:
    """Sentry has no such field: there, each service is a project."""
    project = event.text("envelope", "project")
    return (
        event.tags.get("service_name")
        or package_of(event)
        or event.tags.get("service")
        or event.text("contexts", "app", "app_name")
        or host_service(event.text("server_name"))
        or (project and f"project-{project}")
    )


def package_of(event: Event) -> str:
    """By Sentry's convention a release is named `package@version`."""
    return event.text("release").rpartition("@")[0]


SERVER_EVENT = Kind("sentry event", read_server_event, write_logs)
