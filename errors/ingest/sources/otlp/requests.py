"""Writes each log record, and each exception of a span, as a line of JSON that stands on its own."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
from django.conf import settings

from errors.base.core.problems import Invalid, TooLarge
from errors.ingest.ignored import Counts
from errors.ingest.models import IgnoreReason
from errors.ingest.sources.otlp.formats import Format
from errors.logs import levels

Attributes = dict[str, Any]

# Four severity numbers to a level, from 1.
_LEVELS = (levels.DEBUG, levels.DEBUG, levels.INFO, levels.WARNING, levels.ERROR, levels.FATAL)
_RESOURCE_NAMES = ("service.", "deployment.", "host.name", "k8s.", "container.name", "cloud.region")
# What many lines share is copied into each, so only the attributes that fit into this many bytes are.
SHARED_BYTES = 1024
# Of ERRATA_MAX_REQUEST_MB: what the lines of one request may come to.
MAX_GROWTH = 4
# A parsed record or attribute takes some hundred bytes of memory, however few it took to send.
BYTES_PER_PART = 12


def lines_in(body: bytes, signal: str, encoding: Format) -> tuple[list[bytes], Counts]:
    """Also counts the spans that had no exception. Raises a Problem."""
    parts = len(body) - len(body.translate(None, b"{\x12\x00"))
    if parts > settings.MAX_REQUEST_BYTES // BYTES_PER_PART:
        raise TooLarge("The request holds too many records and attributes. Send smaller batches.")
    request = encoding.request(signal, body)
    ignored: Counts = Counter()
    found = _log_lines(request, encoding) if signal == "logs" else _span_lines(request, encoding, ignored)
    lines: list[bytes] = []
    room = MAX_GROWTH * settings.MAX_REQUEST_BYTES
    try:
        for line in map(msgspec.json.encode, found):
            lines.append(line)
            room -= len(line)
            if room < 0 or len(lines) > settings.MAX_RECORDS:
                raise TooLarge("The request holds too many records. Send smaller batches.")
    except RecursionError as error:
        raise Invalid("An attribute is nested too deep.") from error
    return lines, ignored


def _log_lines(request: Any, encoding: Format) -> Iterator[Attributes]:
    for origin in request.resource_logs:
        resource = _resource(origin, encoding)
        for scope in origin.scope_logs:
            shared = resource | _within({"logger": scope.scope.name}, SHARED_BYTES)
            for record in scope.log_records:
                body, number = encoding.value(record.body), record.severity_number
                line = shared | encoding.attributes(record.attributes)
                # An attribute's own `level` or `message` stands where the record has none.
                own = {
                    "timestamp": _time(record.time_unix_nano or record.observed_time_unix_nano),
                    "level": _LEVELS[(number - 1) // 4] if 1 <= number <= 24 else record.severity_text,
                    "message": None if isinstance(body, dict) else body,
                    **_ids(record, encoding),
                }
                line |= body if isinstance(body, dict) else {}
                yield line | {name: value for name, value in own.items() if value}


def _span_lines(request: Any, encoding: Format, ignored: Counts) -> Iterator[Attributes]:
    for origin in request.resource_spans:
        resource = _resource(origin, encoding)
        service_name = str(resource.get("service.name", ""))
        for span in (span for scope in origin.scope_spans for span in scope.spans):
            events = [event for event in span.events if event.name == "exception"]
            if not events:
                ignored[IgnoreReason.SPAN.value, service_name] += 1
                continue
            own = {"span_name": span.name} | encoding.attributes(span.attributes)
            shared = resource | _within(_ids(span, encoding), SHARED_BYTES) | {"level": levels.ERROR}
            in_brief = _within(own, SHARED_BYTES) if len(events) > 1 else own
            for event in events:
                raised = {"timestamp": _time(event.time_unix_nano or span.end_time_unix_nano)}
                around = own if event is events[-1] else in_brief
                yield around | (shared | encoding.attributes(event.attributes) | raised)


def _resource(origin: Any, encoding: Format) -> Attributes:
    """The service's own attributes go first, so that they always fit."""
    given = encoding.attributes(origin.resource.attributes)
    kept = {name: given[name] for prefix in _RESOURCE_NAMES for name in given if name.startswith(prefix)}
    return _within(kept, SHARED_BYTES)


def _within(attributes: Attributes, room: int) -> Attributes:
    """An attribute is left out whole: a cut could hide a secret from the masker."""
    if len(msgspec.json.encode(attributes)) <= room:
        return {name: value for name, value in attributes.items() if value != ""}
    kept = {}
    for name, value in attributes.items():
        if (size := len(msgspec.json.encode([name, value]))) <= room:
            kept[name] = value
            room -= size
    return kept


def _ids(item: Any, encoding: Format) -> Attributes:
    """An id of zeros is none."""
    ids = {"trace_id": encoding.hex_id(item.trace_id), "span_id": encoding.hex_id(item.span_id)}
    return {name: spelled for name, spelled in ids.items() if spelled.strip("0")}


def _time(nanoseconds: int) -> str | None:
    """As seconds: 19 digits in a row would have every log searched for a card number."""
    seconds, rest = divmod(nanoseconds, 10**9)
    return f"{seconds}.{rest:09}" if nanoseconds else None
