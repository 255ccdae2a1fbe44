"""Takes a line out of what Vector or Fluent Bit put around it."""

import re
from typing import NamedTuple

from django.utils.translation import gettext_noop

from errors.base.jsontext import text
from errors.ingest.intake import Refused
from errors.ingest.lines.names import INFO_BY_DEFAULT, Members, named_values
from errors.ingest.reasons import template
from errors.ingest.records import record_members

CUT_LINE = template(gettext_noop("The shipped line may have been cut or split. %(reason)s"))

# A shipper adds none of these, and an ordinary line has none.
FAILURE_FIELDS = ("error_code", "exception_class", "stack_trace", "raw_payload", "raw_payload_base64")
_OWN_FIELDS = ("service_name", "correlation_id", "request_context")
WRAPPER_NAMES = frozenset({"log", "date", "container_name", "container_log", "kubernetes"})
_EMPTY = frozenset({None, b"null", b'""'})
_VECTOR_LINE_SOURCES = frozenset(
    b'"%b"' % name for name in b"docker_logs kubernetes_logs file journald stdin syslog socket fluent".split()
)
_float_seconds = re.compile(rb"\d{9,10}\.\d+").fullmatch
_names_an_error = re.compile(
    rb'(?i)(?:level\w{0,5}|severity|@l)"\s*:\s*"?(?:err|fatal|crit|[56]0\b|[45]00\b)'
).search


class Line(NamedTuple):
    # With the wrapper's beside them. Plain text is the `message`.
    members: Members
    # Shipped, and so not known to be a failure.
    is_shipped: bool = False
    is_json: bool = True
    shipped_at: bytes = b""


def unwrapped(outer: Members) -> Line:
    has_log = outer.get("log", b"").startswith(b'"')
    if _is_shipped(outer) or (has_log and not has(outer, "message", "msg", *FAILURE_FIELDS)):
        # Fluent Bit's parsers reprint numbers, so the line that it kept beats the fields that it parsed.
        return shipped_line(outer, "log" if has_log else "" if has(outer, *FAILURE_FIELDS) else "message")
    return shipped_line(outer, "message") if _is_bare_wrapper(outer) else Line(outer)


def shipped_line(outer: Members, holder: str) -> Line:
    """The line is the text in the member `holder`."""
    wrapper = outer.copy()
    line = wrapper.pop(holder, b"null") if holder else b"null"
    date = wrapper.pop("date") if _float_seconds(wrapper.get("date", b"")) else b""
    content = _content(line)
    if content.startswith(b"{"):
        try:
            inner = record_members(content)
        except Refused as refusal:
            if _names_an_error(content) or any(b'"%b"' % name.encode() in content for name in FAILURE_FIELDS):
                raise Refused(CUT_LINE % {"reason": refusal}) from refusal
        else:
            times = [wrapper.pop(name, b"") for name in ("timestamp", "time")]
            return Line(wrapper | inner, is_shipped=True, shipped_at=times[0] or times[1] or date)
    return Line({"message": line} | wrapper, is_shipped=True, is_json=False, shipped_at=date)


def has(found: Members, *names: str) -> bool:
    return not _EMPTY.issuperset(map(found.get, names))


def _is_shipped(outer: Members) -> bool:
    return (
        outer.get("source_type") in _VECTOR_LINE_SOURCES
        or outer.get("stream") in (b'"stdout"', b'"stderr"')
        or bool(_float_seconds(outer.get("date", b"")))
    )


def _is_bare_wrapper(outer: Members) -> bool:
    """Vector's wrapper without its metadata: a time, and a message that is plainly a record or a logger's."""
    if "timestamp" not in outer or has(outer, *_OWN_FIELDS, *FAILURE_FIELDS, "level"):
        return False
    try:
        inner = record_members(_content(outer.get("message", b"null")))
    except Refused:
        return False
    fields = {name.field for name, _ in named_values(inner)}
    is_logged = ("level" in fields or INFO_BY_DEFAULT in inner) and len(fields) > 1
    return is_logged or has(inner, *FAILURE_FIELDS, *_OWN_FIELDS)


def _content(line: bytes) -> bytes:
    return text(line).strip().encode(errors="surrogatepass")
