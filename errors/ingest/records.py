"""A server log as its sender wrote it, and how to read one from JSON."""

import base64
import binascii
import json
from collections.abc import Mapping
from urllib.parse import quote

import msgspec
from django.conf import settings
from django.utils.translation import gettext_noop

from errors.base.jsontext import MalformedJson, members, text, texts, too_deep, validate
from errors.base.masking import MASK
from errors.ingest.intake import Refused
from errors.ingest.reasons import template
from errors.ingest.statuses import is_unreadable, status_in
from errors.ingest.task_messages import TASK, split_task

TOO_DEEP = template(gettext_noop("The record is nested deeper than %(levels)s levels."))
NOT_JSON = template(gettext_noop("The record is not valid JSON: %(reason)s"))
NOT_AN_OBJECT = template(gettext_noop("`%(name)s` must be a JSON object."))
BROKEN_ARRAY = template(
    gettext_noop("A JSON array is broken, so it is kept whole from the broken record on: %(reason)s")
)
# The words of a MalformedJson, for the catalogue.
template(gettext_noop("malformed JSON at byte %(byte)s: expected %(reason)s"))
gettext_noop("a quoted name and a colon")
gettext_noop("a value")
gettext_noop("a comma or the matching bracket")
gettext_noop("the end")

# The same names as the columns, in their order.
TEXT_FIELDS = (
    *("service_name", "error_code", "correlation_id", "user_id", "method", "endpoint", "content_type"),
    *("idempotency_key", "exception_class", "environment", "release", "screen", "event_id", "trace_id"),
    *("replay_id", "message", "stack_trace"),
)
CONTEXT_FIELDS = frozenset({"user_id", "method", "endpoint", "content_type", "idempotency_key", "route"})
TOP_FIELDS = frozenset({*TEXT_FIELDS, "timestamp"}) - CONTEXT_FIELDS
# Fields that a sender may have logged only as headers.
FROM_HEADERS = {
    "content-type": "content_type",
    "idempotency-key": "idempotency_key",
    "x-correlation-id": "correlation_id",
    "x-replay-id": "replay_id",
}
_CLAIMS = frozenset({"applied", "caller", "level", "stage"})
_NO = (b"false", b'"false"')
# Ours and Sentry's, as they stand or percent-encoded.
_MASKS = [spelling.encode() for mask in (MASK, "[Filtered]") for spelling in (mask, quote(mask))]


class Record(msgspec.Struct, kw_only=True):
    """Unmasked, and its text may hold NUL and lone surrogates."""

    # Any of TEXT_FIELDS, `route` and `timestamp`.
    fields: dict[str, str]
    http_status: int | None = None
    # The sender gave a status that cannot be read, so it may have been 401 or 403.
    status_unreadable: bool = False
    headers: dict[str, str] = {}
    # A JSON object of unknown fields, or nothing.
    extra: bytes = b""
    # None when it was not captured.
    body: bytes | None = None
    # The body may not be what was sent, so it is shown but never replayed.
    body_altered: bool = False
    # Kept encrypted for replay: a dead letter's key and headers, or a task's queue and headers.
    envelope: bytes = b""
    # Logs that differ in this are never one operation: a dead letter's key.
    operation_salt: bytes = b""
    # What the sender says about the work; see `claims_in`.
    claims: dict[str, str] = {}


def record_members(raw: bytes) -> dict[str, bytes]:
    """The members of one JSON record of any kind."""
    if not raw.lstrip().startswith(b"{"):
        _refuse_broken_array(raw)
        raise Refused(gettext_noop("A record must be a JSON object."))
    if too_deep(raw, settings.MAX_NESTING):
        raise Refused(TOO_DEEP % {"levels": settings.MAX_NESTING})
    try:
        return members(raw)
    except MalformedJson as error:
        raise Refused(NOT_JSON % {"reason": error}) from error


def _refuse_broken_array(raw: bytes) -> None:
    if raw.startswith(b"[") and b"{" in raw:
        try:
            validate(raw)
        except MalformedJson as error:
            raise Refused(BROKEN_ARRAY % {"reason": error}) from error


def object_members(raw: bytes | None, name: str) -> dict[str, bytes]:
    """Of a member that should be an object. One that was written into a string counts too."""
    # PHP and Lua write an empty map as a list.
    if raw is None or raw in (b"null", b'""', b"[]"):
        return {}
    try:
        return members(text(raw).encode(errors="replace") if raw.startswith(b'"') else raw)
    except MalformedJson as error:
        raise Refused(NOT_AN_OBJECT % {"name": name}) from error


def json_object(items: Mapping[str, bytes]) -> bytes:
    """The reverse of `members`. No members give no bytes."""
    pairs = [
        msgspec.json.encode(name.encode(errors="replace").decode()) + b":" + raw
        for name, raw in items.items()
    ]
    return b"{%b}" % b",".join(pairs) if pairs else b""


def json_string(value: str) -> bytes:
    """The reverse of `text`."""
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value).encode()


def holds_mask(body: bytes | None, endpoint: str = "") -> bool:
    """Whether we or a Sentry SDK have hidden a part of this request, as in an export. It must not be sent."""
    request = endpoint.encode(errors="replace") + (body or b"")
    return any(map(request.__contains__, _MASKS))


def claims_in(top: Mapping[str, bytes], context: Mapping[str, bytes]) -> dict[str, str]:
    """These members stay in `extra` too, which masks, shows and exports them."""
    claims = {name: text(top[name]) for name in _CLAIMS.intersection(top)}
    if "started_at" in context:
        claims["started_at"] = text(context["started_at"])
    return claims


def record_from(top: dict[str, bytes]) -> Record:
    """Takes the members that it knows out of `top`, and keeps the rest as `extra`."""
    context = object_members(top.pop("request_context", None), "request_context")
    above, within = TOP_FIELDS.intersection(top), CONTEXT_FIELDS.intersection(context)
    values = texts([*map(top.pop, above), *map(context.pop, within)])
    fields = dict(zip((*above, *within), values, strict=True))
    if not (fields.get("message") or fields.get("exception_class") or fields.get("error_code")):
        raise Refused(gettext_noop("A record needs a `message`, an `exception_class` or an `error_code`."))

    headers = read_headers(context.pop("headers", None))
    for name, value in headers.items():
        field = FROM_HEADERS.get(name.lower())
        if field and not fields.get(field):
            fields[field] = value

    status = status_in(top.get("http_status", b""))
    if status or top.get("http_status") == b"null":
        del top["http_status"]
    body = _body(top.pop("raw_payload", b"null"), top.pop("raw_payload_base64", b"null"), fields)
    if context:
        top["request_context"] = json_object(context)
    envelope = b""
    if "task" in top and fields.get("method", "").upper() == TASK:
        envelope, top["task"] = split_task(top["task"])
    return Record(
        fields=fields,
        http_status=status,
        status_unreadable="http_status" in top and is_unreadable(top["http_status"]),
        headers=headers,
        extra=json_object(top),
        body=body,
        envelope=envelope,
        claims=claims_in(top, context),
        # An export says `"replayable": false` of a request that is not exact, or was already sent.
        body_altered=holds_mask(body, fields.get("endpoint", ""))
        or top.get("replayable", b"").lower() in _NO,
    )


def read_headers(raw: bytes | None) -> dict[str, str]:
    """From an object or a list of pairs. Repeated values are joined as HTTP joins them."""
    try:
        if raw and raw.startswith(b"["):
            return dict(msgspec.json.decode(raw, type=list[tuple[str, str]]))
        return {
            name: ", ".join(msgspec.json.decode(value, type=list[str]))
            if value.startswith(b"[")
            else text(value)
            for name, value in object_members(raw, "request_context.headers").items()
        }
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refused(gettext_noop("`request_context.headers` must map names to text.")) from error


def _from_base64(string: bytes) -> bytes:
    """Some senders wrap its lines or escape its slashes, but most need no copy made of it."""
    if b"\\" in string or b" " in string or not string.isascii():
        return base64.b64decode("".join(text(string).split()), validate=True)
    return binascii.a2b_base64(memoryview(string)[1:-1], strict_mode=True)


def _body(raw: bytes, encoded: bytes, fields: dict[str, str]) -> bytes | None:
    if encoded != b"null" and (encoded != b'""' or raw == b"null"):
        if not encoded.startswith(b'"'):
            raise Refused(gettext_noop("`raw_payload_base64` must be a string."))
        try:
            return _from_base64(encoded)
        except ValueError as error:
            raise Refused(gettext_noop("`raw_payload_base64` is not valid base64.")) from error
    if raw == b"null":
        return None
    if raw.startswith(b'"'):
        return text(raw).encode(errors="surrogatepass")
    fields["content_type"] = fields.get("content_type") or "application/json"
    return raw
