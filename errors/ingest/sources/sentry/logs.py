"""An event as a server log or, when it came with the public key, as a mobile log."""

import json

from errors.base.masking import Report
from errors.ingest.intake import Arrival, Kind, Refused
from errors.ingest.records import FROM_HEADERS, Record, json_object
from errors.ingest.rows import log_row
from errors.ingest.sources.sentry.events import Event
from errors.ingest.writing import LogRow, write_logs
from errors.logs.routes import path_of
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.records import MobileRow, read_mobile_log

_KEPT = ("level", "logger", "platform", "server_name", "transaction", "tags", "extra")
# Even as escapes, these fit in a mobile log.
_PUBLIC_MESSAGE_LENGTH = 1000
_PUBLIC_TRACE_LENGTH = 4000


def read_server_event(raw: bytes, arrival: Arrival) -> LogRow:
    event = _failure(raw)
    headers = event.pairs("request", "headers")
    from_headers = {
        FROM_HEADERS[n.lower()]: value for n, value in headers.items() if n.lower() in FROM_HEADERS
    }
    path = path_of(event.text("request", "url"))
    is_route = event.text("transaction_info", "source") == "route"
    fields = {
        "timestamp": event.text("timestamp"),
        "event_id": event.text("event_id"),
        "service_name": event.tags.get("service_name") or _package(event),
        "error_code": event.tags.get("error_code", ""),
        "correlation_id": event.tags.get("correlation_id", ""),
        "screen": event.tags.get("screen", ""),
        "exception_class": event.exception_class,
        "message": event.message,
        "stack_trace": event.stack_trace,
        "environment": event.text("environment"),
        "release": event.text("release"),
        "trace_id": event.text("contexts", "trace", "trace_id"),
        "user_id": event.text("user", "id") or event.text("user", "username") or event.text("user", "email"),
        "method": event.text("request", "method"),
        "endpoint": f"{path}?{event.query}" if path and event.query else path,
        # Node names a route as "POST /orders/:id".
        "route": event.text("transaction").rpartition(" ")[2] if is_route else "",
    }
    status = event.text("contexts", "response", "status_code")
    record = Record(
        fields=from_headers | {name: value for name, value in fields.items() if value},
        http_status=int(status) if len(status) == 3 and status.isdecimal() and "1" <= status < "6" else None,
        headers=headers,
        extra=json_object({name: event.members[name] for name in _KEPT if name in event.members}),
        body=event.body,
        body_altered=True,
    )
    return log_row(record, arrival)


def read_public_event(raw: bytes, arrival: Arrival) -> MobileRow:
    """Anyone can send one, so it must not pass for a backend's log, page anyone, or be replayed."""
    event = _failure(raw)
    # Masked before they are cut, so that no cut hides a secret from the masker.
    masked = arrival.rules.masker.mask(Report(fields={"message": event.message, "trace": event.stack_trace}))
    message, trace = masked.fields["message"], masked.fields["trace"]
    log = {
        "timestamp": event.text("timestamp"),
        "event_id": event.text("event_id"),
        "correlation_id": event.tags.get("correlation_id"),
        "client_application": {
            "name": event.text("contexts", "app", "app_name") or _package(event),
            "version": event.text("contexts", "app", "app_version")
            or event.text("release").rpartition("@")[2],
            "build_number": event.text("contexts", "app", "app_build"),
            "environment": event.text("environment"),
        },
        "device_telemetry": {
            "platform": event.text("contexts", "os", "name").lower() or event.text("platform"),
            "os_version": event.text("contexts", "os", "version"),
            "device_model": event.text("contexts", "device", "model"),
            "battery_level": _scaled(event.text("contexts", "device", "battery_level"), 100),
            "is_charging": _flag(event.at("contexts", "device", "charging")),
            "storage_available_mb": _scaled(event.text("contexts", "device", "free_storage"), 1024**2),
        },
        "network_state": {
            "connection_type": event.text("contexts", "device", "connection_type"),
            "is_internet_reachable": _flag(event.at("contexts", "device", "online")),
        },
        "error_details": {
            "local_error_code": event.exception_class,
            "system_message": message[:_PUBLIC_MESSAGE_LENGTH],
            "screen": event.tags.get("screen") or event.text("transaction"),
            "error_code": event.tags.get("error_code"),
        },
    }
    if trace:
        log["stack_trace"] = trace[-_PUBLIC_TRACE_LENGTH:]
    return read_mobile_log(json.dumps(log).encode(), arrival)


def _failure(raw: bytes) -> Event:
    event = Event(raw)
    if not (event.exception_class or event.message or event.tags.get("error_code")):
        raise Refused("An event needs an exception, a message or the tag `error_code`.")
    return event


def _package(event: Event) -> str:
    """By Sentry's convention a release is named `package@version`."""
    return event.text("release").rpartition("@")[0]


def _scaled(number: str, unit: int) -> float | None:
    try:
        return float(number) / unit
    except ValueError:
        return None


def _flag(value: object) -> bool | None:
    return value if isinstance(value, bool) else None


SERVER_EVENT = Kind("sentry event", read_server_event, write_logs)
PUBLIC_EVENT = Kind("public sentry event", read_public_event, MOBILE_LOG.write)
