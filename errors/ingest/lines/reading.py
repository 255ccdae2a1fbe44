"""Turns a line into a record's members, or says why it is no failure."""

import re
from collections.abc import Callable
from itertools import islice

from errors.base.core.times import parse_time
from errors.base.jsontext import leaves, members, text
from errors.ingest.intake import Ignored
from errors.ingest.lines.exceptions import PYTHON_HEAD, exception_in, trace_of
from errors.ingest.lines.names import (
    CHANNEL,
    HEADER_PREFIX,
    INFO_BY_DEFAULT,
    TOP_NAMES,
    Members,
    named_values,
)
from errors.ingest.lines.services import container_service
from errors.ingest.lines.wrappers import WRAPPER_NAMES, Line, has, unwrapped
from errors.ingest.models import IgnoreReason
from errors.ingest.records import CONTEXT_FIELDS, TOP_FIELDS, json_object, json_string, object_members
from errors.ingest.statuses import status_in
from errors.logs.clocks import EARLIEST_BELIEVABLE
from errors.logs.levels import FAILURES, INFO, WARNING, level_in, level_named

_OWN_NAMES = TOP_FIELDS | {"http_status", "message_template"}
_FOREIGN_NAMES = (TOP_NAMES | WRAPPER_NAMES) - _OWN_NAMES - {"level"}
# These keep a rendered message within a small multiple of its line.
MAX_HOLES, MAX_HOLE_LENGTH = 50, 1000
_holes = re.compile(r"\{\{|\}\}|\{[@$]?([\w.]++)(?:[,:][^{}]*+)?\}").sub


def failure_in(outer: Members) -> Members:
    """Raises Ignored or Refused."""
    if _FOREIGN_NAMES.isdisjoint(outer) and has(outer, "error_code", "exception_class"):
        return outer
    # An export, which begins like this, must come back as the log that it was.
    if "request_context" in outer and list(islice(outer, 2)) == ["id", "timestamp"]:
        return outer
    return failure_in_line(unwrapped(outer))


def failure_in_line(line: Line) -> Members:
    """What the line has under Errata's own names stays. Long texts are moved to them, and the rest copied."""
    top = line.members
    found, paths = _fields_of(top)
    found.pop("headers", None)
    level = found.pop("level", "") or _implied_level(top)
    if not (has(top, "service_name") or "service_name" in found):
        found["service_name"] = container_service(top) or _scalar(top.get(CHANNEL, b"null"))
    trace = found.get("stack_trace") or text(top.get("stack_trace", b"null"))
    _name_the_class(top, found, trace)
    if not _is_never_ignored(top, found):
        level = level or _level_of_text(line)
        if level not in FAILURES and (level or not _is_record(line, found)):
            if not (level or line.is_shipped):
                # It was posted as a record, and is refused as one.
                return top
            service_name = found.get("service_name") or text(top.get("service_name", b"null"))
            raise Ignored(level or IgnoreReason.NO_LEVEL, service_name)
    _write_message(top, found, trace, is_logged=bool(level))
    for field in ("message", "stack_trace"):
        if field in paths and not paths[field][1].startswith((b"{", b"[")):
            top = _without(top, paths[field][0])
    if level and text(top.get("level", b"null")).lower() != level:
        found["level"] = level
    # To zap and zerolog `caller` is a line of source, and to us a service.
    if b".go:" in top.get("caller", b""):
        found["source_line"], top = text(top["caller"]), _without(top, "caller")
    _keep_shippers_time(line, top, found)
    headers: Members = {}
    if not (_has_payload(top) or b"headers" in top.get("request_context", b"")):
        top, headers = _headers_taken(top, paths.get("headers"))
    return _with_fields(top, found, headers)


def _fields_of(top: Members) -> tuple[dict[str, str], dict[str, tuple[str, bytes]]]:
    """The fields that the line lacks under their own names, and the name and JSON that each was read from."""
    found: dict[str, str] = {}
    paths = {}
    # Who a request is replayed as, and to which path, is never a guess.
    given = {name for name in _OWN_NAMES.intersection(top) if has(top, name)}
    given |= CONTEXT_FIELDS if _has_payload(top) else set()
    for name, raw in named_values(top):
        if (field := name.field) in found or field in given:
            continue
        if value := _READERS.get(field, _scalar)(raw):
            found[field], paths[field] = value, (name.path, raw)
    return found, paths


def _has_payload(top: Members) -> bool:
    return top.get("raw_payload", b"null") != b"null" or has(top, "raw_payload_base64")


def _is_never_ignored(top: Members, found: dict[str, str]) -> bool:
    # An SDK reports a caught failure only at the levels that its service has asked for.
    is_named = "error_code" in found or "exception_class" in found or top.get("stage") == b'"caught"'
    return is_named or has(top, "error_code", "exception_class", "request_context") or _has_payload(top)


def _scalar(raw: bytes) -> str:
    return "" if raw[:1] in b"{[tf" else text(raw)


def _time(raw: bytes) -> str:
    """Some lines give a duration as `time`."""
    try:
        return spelled if parse_time(spelled := _scalar(raw)) >= EARLIEST_BELIEVABLE else ""
    except ValueError:
        return ""


def _trace(raw: bytes) -> str:
    """One word, as in `"stack": "blue"`, is no trace."""
    if raw.startswith((b"{", b"[")):
        return trace_of(raw)
    return text(raw) if b" " in raw or b"\\n" in raw else ""


_READERS: dict[str, Callable[[bytes], str]] = {
    "level": lambda raw: level_named(_scalar(raw)),
    "timestamp": _time,
    "stack_trace": _trace,
    "headers": lambda raw: text(raw) if raw.startswith(b"{") else "",
    "http_status": lambda raw: str(status_in(raw) or ""),
}


def _name_the_class(top: Members, found: dict[str, str], trace: str) -> None:
    """Python's loggers give the class without its module, which the trace has."""
    if trace and not has(top, "exception_class"):
        name, message = exception_in(trace)
        given = found.get("exception_class")
        if name and (not given or name.endswith(f".{given}")):
            found["exception_class"] = name
            found["exception_message"] = message or found.get("exception_message", "")


def _implied_level(top: Members) -> str:
    """40 is a warning only in a line that is plainly Pino's or Bunyan's."""
    if top.get("level") == b"40" and has(top, "msg", "pid"):
        return WARNING
    return INFO if INFO_BY_DEFAULT in top and not has(top, "@l") else ""


def _level_of_text(line: Line) -> str:
    return level_in(text(line.members.get("message", b"null"))) if line.is_shipped else ""


def _is_record(line: Line, found: dict[str, str]) -> bool:
    """Loggers write a level, so JSON without one was printed as a record. An unknown one may be an error."""
    top = line.members
    if has(top, "level"):
        return has(top, "message") or "message" in found
    is_own = has(top, "stack_trace") or (has(top, "service_name") and has(top, "correlation_id"))
    return has(top, "message") and (line.is_json or is_own)


def _write_message(top: Members, found: dict[str, str], trace: str, *, is_logged: bool) -> None:
    own = text(top.get("message", b"null"))
    template, raised = found.get("message_template", ""), found.pop("exception_message", "")
    message = own or found.get("message", "")
    if template and message in ("", template):
        message = _rendered(template, top)
    if is_logged and not trace and "\n" in message.strip() and not has(top, "exception_class"):
        # A shipper has joined the lines of a trace.
        name, said = exception_in(message)
        if name:
            found |= {"exception_class": found.get("exception_class") or name, "stack_trace": message}
            message = said if message.startswith(PYTHON_HEAD) else message.partition("\n")[0]
    if is_logged and message and raised not in message and raised not in trace:
        message = f"{message}: {raised}"
    message = message or raised
    if not (message or has(top, "error_code", "exception_class") or "exception_class" in found) and is_logged:
        message = json_object(top).decode(errors="replace")
    if message != own:
        found["message"] = message


def _rendered(template: str, top: Members) -> str:
    """A message template of .NET's, such as "Order {Id} failed"."""
    properties = top.get("Properties", b"")
    values = top | members(properties) if properties.startswith(b"{") else top

    def filled(hole: re.Match[str]) -> str:
        if hole[1] is None:
            return hole[0][0]
        raw = values.get(hole[1])
        return text(raw) if raw and len(raw) <= MAX_HOLE_LENGTH else hole[0]

    return _holes(filled, template, count=MAX_HOLES)


def _without(inside: Members, path: str) -> Members:
    rest = inside.copy()
    if rest.pop(path, None) is None:
        for name, raw in inside.items():
            if path.startswith(f"{name}.") and raw.startswith(b"{"):
                rest[name] = json_object(_without(members(raw), path[len(name) + 1 :])) or b"{}"
    return rest


def _keep_shippers_time(line: Line, top: Members, found: dict[str, str]) -> None:
    """With a time, a batch that is sent again is stored once. Whole seconds cannot tell equal lines apart."""
    if line.shipped_at and not has(top, "timestamp"):
        if "timestamp" not in found:
            found["timestamp"] = text(line.shipped_at)
        elif not parse_time(found["timestamp"]).microsecond:
            found["shipped_at"] = text(line.shipped_at)


def _headers_taken(top: Members, listed: tuple[str, bytes] | None) -> tuple[Members, Members]:
    """As the request's headers they are shown only if known to be harmless, and not as any other member."""
    given = {name.removeprefix(HEADER_PREFIX): top[name] for name in top if name.startswith(HEADER_PREFIX)}
    if given:
        top = {name: raw for name, raw in top.items() if not name.startswith(HEADER_PREFIX)}
        # Older instrumentations write `content_type`.
        given = {name.replace("_", "-"): raw for name, raw in given.items()}
    if listed:
        top, given = _without(top, listed[0]), given | members(listed[1])
    return top, {name: json_string(", ".join(each for _, each in leaves(raw))) for name, raw in given.items()}


def _with_fields(top: Members, found: dict[str, str], headers: Members) -> Members:
    fields = {name: json_string(value) for name, value in found.items() if value or name == "message"}
    context = {name: fields.pop(name) for name in sorted(CONTEXT_FIELDS.intersection(fields))}
    if headers:
        context["headers"] = json_object(headers)
    if context:
        given = object_members(top.get("request_context"), "request_context")
        fields["request_context"] = json_object(context | {n: given[n] for n in given if has(given, n)})
    return top | fields
