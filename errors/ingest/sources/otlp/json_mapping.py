"""OTLP as JSON, read into objects that look like the protobuf messages.

Protobuf's own JSON parser would take the hex ids for base64, and is written in Python.
"""

import json
from collections.abc import Iterable
from typing import Any

import msgspec

from errors.base.core.problems import Invalid


class _Message(msgspec.Struct, rename="camel", gc=False):
    pass


class _Value(_Message):
    string_value: str | None = None
    int_value: int | None = None
    bool_value: bool | None = None
    double_value: float | None = None
    bytes_value: str | None = None
    array_value: "_Array | None" = None
    kvlist_value: "_Pairs | None" = None


class _Pair(_Message):
    key: str = ""
    value: _Value | None = None


class _Array(_Message):
    values: tuple[_Value | None, ...] = ()


class _Pairs(_Message):
    values: tuple[_Pair, ...] = ()


class _Described(_Message):
    """A resource or a scope."""

    name: str = ""
    attributes: tuple[_Pair, ...] = ()


class _LogRecord(_Message):
    time_unix_nano: int = 0
    observed_time_unix_nano: int = 0
    severity_number: int = 0
    severity_text: str = ""
    body: _Value | None = None
    attributes: tuple[_Pair, ...] = ()
    trace_id: str | None = None
    span_id: str | None = None


class _Event(_Message):
    time_unix_nano: int = 0
    name: str = ""
    attributes: tuple[_Pair, ...] = ()


class _Span(_Message):
    trace_id: str | None = None
    span_id: str | None = None
    name: str = ""
    end_time_unix_nano: int = 0
    attributes: tuple[_Pair, ...] = ()
    events: tuple[_Event, ...] = ()


class _Scope(_Message):
    scope: _Described = msgspec.field(default_factory=_Described)
    log_records: tuple[_LogRecord, ...] = ()
    spans: tuple[_Span, ...] = ()


class _Resource(_Message):
    resource: _Described = msgspec.field(default_factory=_Described)
    scope_logs: tuple[_Scope, ...] = ()
    scope_spans: tuple[_Scope, ...] = ()


class _Request(_Message):
    resource_logs: tuple[_Resource, ...] = ()
    resource_spans: tuple[_Resource, ...] = ()


# Not strict, since a 64-bit number may come as a string.
_decode = msgspec.json.Decoder(_Request, strict=False).decode
_REJECTED = {"logs": "rejectedLogRecords", "traces": "rejectedSpans"}


def request(signal: str, body: bytes) -> Any:
    try:
        return _tolerantly_decoded(body)
    except msgspec.ValidationError as error:
        raise Invalid(f"The body is not an OTLP {signal} request: {error}") from error
    except (ValueError, RecursionError) as error:
        raise Invalid("The body is not valid JSON.") from error


def _tolerantly_decoded(body: bytes) -> _Request:
    """An exporter that cuts a string inside an emoji writes a lone surrogate. Null stands for the default."""
    try:
        return _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError):
        parsed = json.loads(body.decode(errors="replace"), object_hook=_without_nulls, parse_constant=str)
        return _decode(json.dumps(parsed, ensure_ascii=False).encode(errors="replace"))


def _without_nulls(members: dict[str, Any]) -> dict[str, Any]:
    return {name: member for name, member in members.items() if member is not None}


def value(holder: _Value | None) -> Any:
    if holder is None:
        return None
    if holder.string_value is not None:
        return holder.string_value
    if holder.array_value:
        return [value(item) for item in holder.array_value.values]
    if holder.kvlist_value:
        return attributes(holder.kvlist_value.values)
    scalars = (holder.int_value, holder.bool_value, holder.double_value, holder.bytes_value)
    return next((each for each in scalars if each is not None), None)


def attributes(pairs: Iterable[_Pair]) -> dict[str, Any]:
    return {pair.key: value(pair.value) for pair in pairs}


def hex_id(identifier: str | None) -> str:
    return identifier.lower() if identifier else ""


def partial_success(signal: str, rejected: int, reason: str) -> bytes:
    return msgspec.json.encode({"partialSuccess": {_REJECTED[signal]: str(rejected), "errorMessage": reason}})


def status(code: int, message: str) -> bytes:
    return msgspec.json.encode({"code": code, "message": message})
