"""Reads a phone's JSON into a masked row. A member of the wrong type is kept aside, never refused."""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

from django.utils.translation import gettext_noop

from errors.base.core.mentions import Mentions
from errors.base.core.text import clean
from errors.base.jsontext import text
from errors.base.masking import Report
from errors.ingest.intake import Arrival, Refused
from errors.ingest.reasons import template
from errors.ingest.records import json_object, object_members, record_members
from errors.ingest.rows import ID_LENGTH
from errors.ingest.rules import Rules
from errors.logs.clocks import when_it_happened
from errors.mobile.models import MobileLog
from errors.mobile.owners import named_user
from errors.registry.codes import canonical_code

TOO_LARGE = template(gettext_noop("A mobile log may be %(size)s KB at most."))
MAX_RECORD_BYTES = 64 * 1024
LABEL_LENGTH = 128
_LENGTHS = {"correlation_id": ID_LENGTH, "event_id": ID_LENGTH, "system_message": None}

# Takes a member's JSON, and raises ValueError when it cannot stand in the column.
Reader = Callable[[bytes], Any]


def _text(raw: bytes) -> str:
    if raw.startswith((b"{", b"[")):
        raise ValueError
    return text(raw)


def _flag(raw: bytes) -> bool:
    return bool(("false", "true", "0", "1").index(text(raw).strip().lower()) % 2)


def _between(least: float, most: float, kind: type = float) -> Reader:
    def read(raw: bytes) -> Any:
        number = float(text(raw))
        if not least <= number <= most:
            raise ValueError
        return kind(number)

    return read


TOP: dict[str, Reader] = dict.fromkeys(("timestamp", "correlation_id", "event_id"), _text)
SECTIONS: dict[str, dict[str, Reader]] = {
    "client_application": dict.fromkeys(("name", "version", "build_number", "environment"), _text),
    "device_telemetry": {
        **dict.fromkeys(("platform", "os_version", "device_model"), _text),
        # Phones report an unknown level or size as -1, and an unknown signal as 0 or the largest integer.
        "battery_level": _between(0, 1),
        "is_charging": _flag,
        "storage_available_mb": _between(0, 1e12),
    },
    "network_state": {
        **dict.fromkeys(("connection_type", "cellular_generation"), _text),
        "signal_strength_dbm": _between(-200, -1),
        "is_internet_reachable": _flag,
    },
    "error_details": {
        **dict.fromkeys(("component", "action", "local_error_code", "system_message", "screen"), _text),
        "http_status": _between(100, 599, int),
        "error_code": _text,
    },
}


class MobileRow(NamedTuple):
    key: bytes | None
    # Unsaved, and without a cause until it is written.
    log: MobileLog


def read_mobile_log(raw: bytes, arrival: Arrival) -> MobileRow:
    if len(raw) > MAX_RECORD_BYTES:
        raise Refused(TOO_LARGE % {"size": MAX_RECORD_BYTES // 1024})
    values, extra = _values_and_extra(record_members(raw))
    texts = {name: value for name, value in values.items() if isinstance(value, str)}
    masked = arrival.rules.masker.mask(Report(fields=texts, extra=extra))
    shown = {name: clean(value, _LENGTHS.get(name, LABEL_LENGTH)) for name, value in masked.fields.items()}
    timestamp, bad_timestamp = when_it_happened(texts.get("timestamp", ""), arrival.first_received_at)
    settled: dict[str, Any] = {
        "timestamp": timestamp,
        "bad_timestamp": shown["timestamp"] if bad_timestamp else "",
        "error_code": canonical_code(shown.get("error_code", "")),
        "connection_type": shown.get("connection_type", "").lower(),
        "extra": clean(masked.extra.decode(errors="replace")),
    }
    if "screen" in shown and (user_id := named_user(settled["extra"])):
        shown["screen"] = Mentions(user_id).replace_in_route(shown["screen"], own=True)
    log = MobileLog(
        application_id=arrival.rules.application_id,
        received_at=arrival.received_at,
        **values | shown | settled,
    )
    return MobileRow(_receipt_key(values, extra, arrival.rules), log)


def _values_and_extra(top: dict[str, bytes]) -> tuple[dict[str, Any], bytes]:
    values = _take(top, TOP)
    for section, readers in SECTIONS.items():
        with contextlib.suppress(Refused):
            inner = object_members(top.get(section), section)
            values |= _take(inner, readers)
            top.pop(section, None)
            if inner:
                top[section] = json_object(dict(sorted(inner.items())))
    return values, json_object(dict(sorted(top.items())))


def _take(members: dict[str, bytes], readers: dict[str, Reader]) -> dict[str, Any]:
    """Removes from `members` what it could read."""
    values = {}
    for name, read in readers.items():
        with contextlib.suppress(ValueError):
            if members.get(name, b"null") != b"null":
                values[name] = read(members[name])
            members.pop(name, None)
    return values


def _receipt_key(values: dict[str, Any], extra: bytes, rules: Rules) -> bytes | None:
    """Apart from server logs' keys, or anyone could make one of those pass for a duplicate."""
    if values.get("event_id"):
        return rules.digest("mobile event", values["event_id"])
    if values.get("timestamp"):
        return rules.digest("mobile content", ascii(values), data=extra)
    return None
