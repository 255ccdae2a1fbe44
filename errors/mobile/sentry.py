"""A Sentry event that came with the mobile key, as a mobile log."""

import json

from errors.base.masking import Report
from errors.ingest.intake import Arrival, Kind
from errors.ingest.records import json_object
from errors.ingest.rows import ID_LENGTH
from errors.ingest.sources.sentry.logs import failure_in, package_of
from errors.ingest.sources.sentry.trail import trail_members
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.records import MAX_RECORD_BYTES, MobileRow, read_mobile_log

# Even as escapes, these fit in a mobile log.
MAX_MESSAGE_LENGTH = 1000
MAX_TRACE_LENGTH = 4000
MAX_TRAIL_BYTES = 16 * 1024


def read_public_event(raw: bytes, arrival: Arrival) -> MobileRow:
    """Anyone can send one, so it must not pass for a backend's log, page anyone, or be replayed."""
    event = failure_in(raw)
    # Masked before they are cut, so that no cut hides a secret from the masker.
    masked = arrival.rules.masker.mask(Report(fields={"message": event.message, "trace": event.stack_trace}))
    message, trace = masked.fields["message"], masked.fields["trace"]
    log = {
        "timestamp": event.text("timestamp"),
        "event_id": event.id,
        "correlation_id": event.tags.get("correlation_id"),
        "client_application": {
            "name": event.text("contexts", "app", "app_name") or package_of(event),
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
            "system_message": message[:MAX_MESSAGE_LENGTH],
            "screen": event.tags.get("screen") or event.text("transaction"),
            "error_code": event.tags.get("error_code"),
        },
    }
    if trace:
        log["stack_trace"] = trace[-MAX_TRACE_LENGTH:]
    # By this, erasure finds the log and its breadcrumbs.
    if 0 < len(event.user_id) <= ID_LENGTH:
        log["user_id"] = event.user_id
    raw = json.dumps(log).encode()
    # Half of what is left, since a mask may be longer than its secret.
    room = min(MAX_TRAIL_BYTES, (MAX_RECORD_BYTES - len(raw)) // 2)
    trail = json_object(trail_members(event, arrival.rules.masker, room=room))
    return read_mobile_log(b"%b,%b" % (raw[:-1], trail[1:]) if trail else raw, arrival)


def _scaled(number: str, unit: int) -> float | None:
    try:
        return float(number) / unit
    except ValueError:
        return None


def _flag(value: object) -> bool | None:
    return value if isinstance(value, bool) else None


PUBLIC_EVENT = Kind("public sentry event", read_public_event, MOBILE_LOG.write)
