"""Writes a log as JSON lines that Loki accepts."""

from collections.abc import Mapping
from typing import Any

import msgspec

MAX_LINE_BYTES = 250_000
# JSON spells a character in six bytes at most.
PART_CHARACTERS = MAX_LINE_BYTES // 6 - 1000

LONG_FIELDS = ("message", "stack_trace")
FIELDS = (
    *("id", "timestamp", "received_at", "correlation_id", "trace_id", "service_name", "error_code"),
    *("exception_class", "http_status", "method", "endpoint", "route", "user_id", "environment", "release"),
    *("screen", "replay_id", *LONG_FIELDS),
)


def lines_of(log: Mapping[str, Any]) -> list[str]:
    """One line, or numbered parts: the short fields first, then the long ones piece by piece."""
    fields = {"level": "error"} | {name: log[name] for name in FIELDS if log[name]}
    whole = msgspec.json.encode(fields)
    if len(whole) <= MAX_LINE_BYTES:
        return [whole.decode()]
    parts = [{name: value for name, value in fields.items() if name not in LONG_FIELDS}]
    for name in LONG_FIELDS:
        starts = range(0, len(log[name]), PART_CHARACTERS)
        parts += [{name: log[name][start : start + PART_CHARACTERS]} for start in starts]
    shared = {"level": "error", "id": log["id"], "correlation_id": log["correlation_id"], "parts": len(parts)}
    return [
        msgspec.json.encode(shared | {"part": number} | part).decode() for number, part in enumerate(parts, 1)
    ]
