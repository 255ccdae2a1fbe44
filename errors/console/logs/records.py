"""Serialises a stored log in the ingest format, for the API and for exports."""

import base64
import json
from typing import Any

import msgspec
from django.conf import settings

from errors.base import jsontext
from errors.base.core.text import clean
from errors.base.core.times import format_time
from errors.base.jsontext.tokens import is_strict
from errors.ingest.records import CONTEXT_FIELDS, TEXT_FIELDS
from errors.logs.models import ErrorLog, RecoveryState
from errors.logs.originals import TEXT_FIELDS as ORIGINAL_FIELDS
from errors.logs.originals import Original
from errors.logs.recovery import recovery_state

Record = dict[str, Any]
_TOP = [name for name in TEXT_FIELDS if name not in CONTEXT_FIELDS]
_CONTEXT = [*(name for name in TEXT_FIELDS if name in CONTEXT_FIELDS), "route"]


def _known_fields(log: ErrorLog) -> Record:
    return {
        "id": log.id,
        "timestamp": format_time(log.timestamp),
        **{name: getattr(log, name) or None for name in _TOP},
        "http_status": log.http_status,
        "request_context": {name: getattr(log, name) or None for name in _CONTEXT},
    }


def row_record(log: ErrorLog) -> Record:
    """What the sender left out is null."""
    return _known_fields(log) | {
        "received_at": format_time(log.received_at),
        "bad_timestamp": log.bad_timestamp or None,
        "source": log.source,
        "group": log.series.group_id,
        "replay_state": recovery_state(log).value,
    }


def full_record(log: ErrorLog, **additions: Any) -> Record:
    """Unknown fields stand where the sender put them, unless one of ours has the name."""
    record = row_record(log) | additions
    record.update(payload_member(log.payload, log.content_type) or {"raw_payload": None})
    record["request_context"]["headers"] = headers_of(log)
    shadowed = _add_unknown_fields(record, log)
    return record | {"shadowed_fields": shadowed} if shadowed else record


def exported_record(log: ErrorLog) -> Record:
    """Ready to be ingested again."""
    record = _without_blanks(_known_fields(log) | {"timestamp": log.timestamp})
    record["request_context"] = _without_blanks(
        record["request_context"] | {"headers": headers_of(log) or None}
    )
    record |= payload_member(log.payload, log.content_type, on_one_line=True)
    if not is_safe_to_send(log):
        record["replayable"] = False
    _add_unknown_fields(record, log)
    return record


def is_safe_to_send(log: ErrorLog) -> bool:
    """Whether the clear columns are the exact request, and nobody has dealt with it yet."""
    return not log.no_replay and log.original is None and recovery_state(log) == RecoveryState.UNRECOVERED


def original_record(original: Original) -> Record:
    context = {name: clean(getattr(original, name)) or None for name in ORIGINAL_FIELDS}
    return {
        "correlation_id": context.pop("correlation_id"),
        "request_context": context | {"headers": _cleaned(original.headers)},
        **payload_member(original.body, original.content_type),
    }


def headers_of(log: ErrorLog) -> dict[str, str]:
    return _cleaned(json.loads(log.headers or "{}"))


def payload_member(
    payload: bytes | memoryview | None, content_type: str, *, on_one_line: bool = False
) -> Record:
    """The form that ingest reads back as the same bytes: JSON verbatim, else text, else base64."""
    if payload is None:
        return {}
    body = bytes(payload)
    try:
        text = body.decode()
    except UnicodeDecodeError:
        return {"raw_payload_base64": base64.b64encode(body).decode()}
    is_container = body[:1] + body[-1:] in (b"{}", b"[]")
    breaks_line = on_one_line and ("\n" in text or "\r" in text)
    if content_type and is_container and not breaks_line and _is_embeddable(body):
        return {"raw_payload": msgspec.Raw(body)}
    return {"raw_payload": text}


def _is_embeddable(value: bytes) -> bool:
    return not jsontext.too_deep(value, settings.MAX_NESTING - 1) and is_strict(value)


def _add_unknown_fields(record: Record, log: ErrorLog) -> Record:
    """Returns those whose names were taken."""
    unknown = _members(log.extra.encode())
    if context := unknown.pop("request_context", None):
        record["request_context"] = _raw_json(_members(context)) | record["request_context"]
    fields = _raw_json(unknown)
    shadowed = {name: fields.pop(name) for name in record.keys() & fields.keys()}
    record |= fields
    return shadowed


def _members(raw: bytes) -> dict[str, bytes]:
    try:
        return jsontext.members(raw) if raw else {}
    except jsontext.MalformedJson:
        return {"unreadable_fields": msgspec.json.encode(raw.decode(errors="replace"))}


def _raw_json(members: dict[str, bytes]) -> Record:
    """A value that strict readers would refuse, such as NaN, becomes text."""
    return {
        clean(name): msgspec.Raw(raw.replace(b"\n", b" ").replace(b"\r", b" "))
        if _is_embeddable(raw)
        else clean(jsontext.text(raw))
        for name, raw in members.items()
    }


def _cleaned(headers: dict[str, str]) -> dict[str, str]:
    return {clean(name): clean(value) for name, value in headers.items()}


def _without_blanks(record: Record) -> Record:
    return {name: value for name, value in record.items() if value is not None}
