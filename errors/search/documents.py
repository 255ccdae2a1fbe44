"""The text of a log that search sees. It comes from the clear columns alone, so it is always masked."""

import re
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import unquote, unquote_plus

from errors import jsontext
from errors.masking import form_fields, multipart_fields
from errors.masking.formats import format_of
from errors.search.conditions import Text
from errors.search.words import fold

_PLAIN = (
    *("service_name", "error_code", "route", "correlation_id", "user_id", "method", "idempotency_key"),
    *("exception_class", "environment", "release", "screen", "event_id", "trace_id", "replay_id"),
    "stack_trace",
)
# A document is a row of these.
COLUMNS = ("id", "http_status", "message", "payload", "content_type", "endpoint", "headers", "extra", *_PLAIN)
Document = Sequence[Any]

# No stored text and no search holds it, so a phrase never runs from one field into the next.
_BETWEEN = "\x00"
SHORTEST_EMBEDDED_FILE = 4096
_EMBEDDED_FILE = re.compile(rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{SHORTEST_EMBEDDED_FILE},}}+")


def searchable_text(document: Document) -> str:
    log_id, status, message, payload, content_type, endpoint, headers, extra, *plain = document
    if "%" in endpoint or "+" in endpoint:
        endpoint = f"{endpoint}{_BETWEEN}{unquote_plus(endpoint)}"
    others = (_unescaped(headers), _unescaped(extra), _payload_text(payload, content_type))
    return fold(_BETWEEN.join([f"{log_id}{_BETWEEN}{status or ''}", message, endpoint, *plain, *others]))


def _payload_text(payload: bytes | None, content_type: str) -> str:
    if not payload:
        return ""
    kind = format_of(payload, content_type)
    if kind in ("binary", "unreadable"):
        return ""
    if kind == "form":
        text = _BETWEEN.join(f"{name}={value}" for name, value in _form_values(payload))
    elif kind == "multipart" and (parts := list(_multipart_values(payload, content_type))):
        text = _BETWEEN.join(f"{head}{_BETWEEN}{value}" for _, head, value in parts)
    else:
        text = _unescaped(payload.decode(errors="replace"))
    return _EMBEDDED_FILE.sub(_BETWEEN, text) if len(text) >= SHORTEST_EMBEDDED_FILE else text


def _unescaped(text: str) -> str:
    """JSON with its escapes read, all in one call: the whole document is made into a single string."""
    if "\\" not in text or not text.lstrip().startswith(("{", "[", '"')):
        return text
    inner = text.replace("\\\\", "\\u005c").replace('\\"', '"').replace('"', '\\"')
    try:
        return jsontext.text(f'"{inner}"'.encode())
    except jsontext.MalformedJson:
        return text


def _form_values(form: bytes) -> Iterator[tuple[str, str]]:
    for field in form_fields(form):
        value = form[field.start : field.end].decode(errors="replace")
        yield field.name.decode(errors="replace"), unquote_plus(value)


def _multipart_values(body: bytes, content_type: str) -> Iterator[tuple[str, str, str]]:
    """The name, headers and text of each part. A file that is not text has none."""
    for field in multipart_fields(body, content_type):
        head, value = unquote(body[field.head : field.start]), body[field.start : field.end]
        is_text = format_of(value, "") not in ("binary", "unreadable")
        text = _unescaped(value.decode(errors="replace")) if is_text else ""
        yield field.name.decode(errors="replace"), head, text


def _payload_values(payload: bytes, content_type: str) -> list[tuple[str, str]]:
    """Each value with the names that lead to it, joined by dots."""
    kind = format_of(payload, content_type)
    if kind == "form":
        return list(_form_values(payload))
    if kind == "multipart":
        return [(name, value) for name, _, value in _multipart_values(payload, content_type)]
    if kind == "text" and jsontext.is_json(payload):
        return [(".".join(path), value) for path, value in jsontext.leaves(payload)]
    return []


class Checker:
    """Decides exactly whether a log holds what was searched for."""

    def __init__(self, texts: Sequence[Text]) -> None:
        self.patterns = [(text, text.phrase.pattern()) for text in texts]

    def accepts(self, document: Document) -> bool:
        whole = searchable_text(document)
        return all(
            (bool(pattern.search(whole)) and _is_in_place(text, pattern, document)) != text.negated
            for text, pattern in self.patterns
        )


def _is_in_place(text: Text, pattern: re.Pattern[str], document: Document) -> bool:
    message, payload, content_type = document[2:5]
    if text.path:
        return any(
            text.phrase.is_all_of(fold(value).strip()) and f".{fold(path)}".endswith(f".{text.path}")
            for path, value in _payload_values(payload or b"", content_type)
        )
    if text.place:
        return bool(
            pattern.search(fold(message if text.place == "message" else _payload_text(payload, content_type)))
        )
    return True
