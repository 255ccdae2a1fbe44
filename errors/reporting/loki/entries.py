"""Turns a log into JSON lines that Loki accepts, and the labels of their stream."""

from collections.abc import Mapping
from typing import Any

import msgspec

from errors.base.access.models import Application
from errors.base.core.text import clean
from errors.reporting.loki.models import LabelledService

MAX_SERVICES = 100
MAX_NAME_LENGTH = 100
MAX_LINE_BYTES = 250_000
# JSON escapes a character to six bytes at most.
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


class Labels:
    """Chooses each log's stream. Use it under the feed's lock, which keeps the service count exact."""

    def __init__(self) -> None:
        self.slugs = dict(Application.objects.values_list("id", "slug"))
        self.services: dict[int, set[str]] = {application_id: set() for application_id in self.slugs}
        for application_id, name in LabelledService.objects.values_list("application_id", "name"):
            self.services[application_id].add(name)

    def of(self, application_id: int, service_name: str) -> dict[str, str]:
        name = clean(service_name, MAX_NAME_LENGTH) or "unknown"
        known = self.services[application_id]
        if name not in known and len(known) < MAX_SERVICES:
            LabelledService.objects.create(application_id=application_id, name=name)
            known.add(name)
        return {
            "job": "errata",
            "application": self.slugs[application_id],
            "service_name": name if name in known else "other",
        }
