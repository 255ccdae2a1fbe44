"""Reads the text in a request body, whether it is JSON, a form or multipart."""

import re
from typing import NamedTuple

from errors.base import jsontext
from errors.base.masking import form_fields, multipart_fields
from errors.base.masking.escapes import FORM_VALUE
from errors.base.masking.formats import format_of

# It is no space, so a phrase never runs from one field into the next.
BETWEEN = "\x01"
MIN_EMBEDDED_FILE_LENGTH = 4096

_EMBEDDED_FILE = re.compile(rf"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{{{MIN_EMBEDDED_FILE_LENGTH},}}+")
_FILE_NAME = re.compile(rb'(?i)filename="?([^"\r\n]{0,300})')


class Part(NamedTuple):
    name: str
    # None when it is binary.
    text: str | None
    size: int
    file_name: str = ""


def form_parts(payload: bytes, content_type: str) -> list[Part]:
    """Empty unless this is a URL-encoded or multipart form."""
    kind = format_of(payload, content_type)
    if kind == "form":
        return [
            Part(_decoded(name), _decoded(FORM_VALUE.decode(payload[start:end])), end - start)
            for name, _, start, end in form_fields(payload)
        ]
    parts = []
    for name, head, start, end in multipart_fields(payload, content_type) if kind == "multipart" else ():
        value, file_name = payload[start:end], _FILE_NAME.search(payload, head, start)
        text = _decoded(value) if _is_text(value, "") else None
        parts.append(Part(_decoded(name), text, len(value), _decoded(file_name[1]) if file_name else ""))
    return parts


def payload_text(payload: bytes | None, content_type: str) -> str:
    """Binary data has none, and neither has a file embedded as base64."""
    if not payload:
        return ""
    if payload.startswith(b'{"'):
        text = unescaped(_decoded(payload))
    elif format_of(payload, content_type) == "form":
        # Decoded in one call, since a field costs more than its bytes do.
        fields = _decoded(FORM_VALUE.decode(payload.replace(b"&", BETWEEN.encode()))).split(BETWEEN)
        pairs = (field.partition("=") for field in fields)
        text = BETWEEN.join(f"{name}{sign}{unescaped(value)}" for name, sign, value in pairs)
    elif parts := form_parts(payload, content_type):
        text = BETWEEN.join(
            f"{part.file_name}{BETWEEN}{part.name}={unescaped(part.text or '')}" for part in parts
        )
    else:
        text = unescaped(_decoded(payload)) if _is_text(payload, content_type) else ""
    return _EMBEDDED_FILE.sub(BETWEEN, text) if len(text) >= MIN_EMBEDDED_FILE_LENGTH else text


def payload_values(payload: bytes, content_type: str) -> list[tuple[str, str]]:
    """Each value with the names that lead to it, joined by dots."""
    if jsontext.is_json(payload):
        return [(".".join(path), value) for path, value in jsontext.leaves(payload)]
    return [(part.name, part.text or "") for part in form_parts(payload, content_type)]


def unescaped(text: str) -> str:
    """JSON with its escapes read, all in one call: the whole document is made into a single string."""
    if "\\" not in text or not text.lstrip().startswith(("{", "[", '"')):
        return text
    inner = text.replace("\\\\", "\\u005c").replace('\\"', '"').replace('"', '\\"')
    try:
        return jsontext.text(f'"{inner}"'.encode())
    except jsontext.MalformedJson:
        return text


def _is_text(data: bytes, content_type: str) -> bool:
    return format_of(data, content_type) not in ("binary", "unreadable")


def _decoded(data: bytes) -> str:
    return data.decode(errors="replace")
