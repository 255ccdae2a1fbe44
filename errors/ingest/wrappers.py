"""Takes a record out of what Vector or Fluent Bit put around a container's line."""

import re
from contextlib import suppress

import msgspec
from django.utils.translation import gettext_noop

from errors.base.jsontext import MalformedJson, members, text
from errors.ingest.intake import Refused
from errors.ingest.reasons import template
from errors.ingest.records import record_members

CUT_LINE = template(gettext_noop("The shipped line may have been cut or split. %(reason)s"))
Members = dict[str, bytes]

# A shipper adds none of these, and an ordinary line has none.
_FAILURE_FIELDS = ("error_code", "exception_class", "stack_trace", "raw_payload", "raw_payload_base64")
_OWN_FIELDS = ("service_name", "correlation_id", "request_context")
_LEVEL_FIELDS = ("level", "levelname", "severity", "log.level")
_EMPTY = (b"null", b'""')
_VECTOR_LINE_SOURCES = frozenset(
    b'"%b"' % name for name in b"docker_logs kubernetes_logs file journald stdin syslog socket fluent".split()
)
_float_seconds = re.compile(rb"\d{9,10}\.\d+").fullmatch
# Pino and Bunyan write 50 and 60.
_error_level = re.compile(r"err|fatal|crit|panic|emerg|alert|severe|exception|[56]0$", re.IGNORECASE).match
# The first level that a line names is its own: "INFO retrying after ERROR" is no failure.
_first_level = re.compile(
    r"(?:\b(ERROR|FATAL|CRITICAL|PANIC|SEVERE)\b|\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING)\b)"
    r'|(?:level="?|\[)(?:(error|fatal|crit|panic)|debug|info|notice|warn)'
    r"|^(Traceback \(most|panic: |Exception in thread|[\w.]+(?:Error|Exception): )"
).search
_LEVEL_WITHIN = 120


def unwrapped(outer: Members) -> Members | None:
    """A record's members, with the wrapper's beside them. None for a shipped line that is no failure."""
    if "date" not in outer and "log" not in outer and outer.get("error_code", b"null") not in _EMPTY:
        return outer
    shipped = _is_shipped(outer) or ("log" in outer and not _has(outer, "message", *_FAILURE_FIELDS))
    # Fluent Bit's parsers reprint numbers, so the line that it kept beats the fields that it parsed.
    holder = "log" if shipped and "log" in outer else "" if _has(outer, *_FAILURE_FIELDS) else "message"
    line = outer.get(holder, b"") if holder else b""
    inner = _line_members(line, shipped=shipped)
    if not shipped and not _is_bare_wrapper(outer, inner):
        return outer
    wrapper = {name: raw for name, raw in outer.items() if name != holder}
    event = inner if inner is not None else {"message": line or b"null"} | wrapper
    if not _is_failure(event, printed_as_json=inner is not None):
        return None
    if inner and not _has(inner, "timestamp"):
        inner.pop("timestamp", None)
    return _completed(wrapper | event, line)


def _is_bare_wrapper(outer: Members, inner: Members | None) -> bool:
    """Vector's wrapper without its metadata: a time, and a message that is plainly a record."""
    holds_a_record = inner is not None and _has(inner, *_FAILURE_FIELDS, *_OWN_FIELDS)
    return holds_a_record and "timestamp" in outer and not _has(outer, *_OWN_FIELDS)


def _has(found: Members, *names: str) -> bool:
    return any(found.get(name, b"null") not in _EMPTY for name in names)


def _is_shipped(outer: Members) -> bool:
    return (
        outer.get("source_type") in _VECTOR_LINE_SOURCES
        or outer.get("stream") in (b'"stdout"', b'"stderr"')
        or bool(_float_seconds(outer.get("date", b"")))
    )


def _line_members(line: bytes, *, shipped: bool) -> Members | None:
    """None unless the line is a JSON object."""
    content = text(line).strip().encode(errors="surrogatepass")
    if content.startswith(b"{"):
        try:
            return record_members(content)
        except Refused as refusal:
            if shipped and any(b'"%b"' % name.encode() in content for name in _FAILURE_FIELDS):
                raise Refused(CUT_LINE % {"reason": refusal}) from refusal
    return None


def _is_failure(event: Members, *, printed_as_json: bool) -> bool:
    if _has(event, "error_code", "exception_class"):
        return True
    for name in _LEVEL_FIELDS:
        if _has(event, name):
            return bool(_error_level(text(event[name])))
    if _has(event, "message") and _has(event, *_FAILURE_FIELDS, "request_context"):
        return True
    level = _first_level(text(event.get("message", b"null"))[:_LEVEL_WITHIN])
    if level:
        return level.lastindex is not None
    # Loggers write a level, so JSON without one was printed as a record.
    is_record = printed_as_json or (_has(event, "service_name") and _has(event, "correlation_id"))
    return is_record and _has(event, "message")


def _completed(event: Members, line: bytes) -> Members:
    """Fills in what the line left out. With a time, a batch that the shipper sends again is stored once."""
    shipped_at = event.pop("date") if _float_seconds(event.get("date", b"")) else b"null"
    if not _has(event, "timestamp"):
        event["timestamp"] = event.pop("time", shipped_at)
    if not _has(event, "message", "error_code", "exception_class"):
        event["message"] = event.pop("msg", b"") or event.pop("event", b"") or line or b"null"
    if not _has(event, "service_name"):
        container = event.get("container_name", b"null")
        with suppress(MalformedJson):
            container = members(event.get("kubernetes", b"{}")).get("container_name", container)
        event["service_name"] = msgspec.json.encode(
            text(container).encode(errors="replace").decode().lstrip("/")
        )
    return event
