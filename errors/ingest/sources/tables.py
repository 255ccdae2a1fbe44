"""A row of a table, from the SQL inbox or a CSV file, as a log. It travels as a JSON object of text cells."""

import json
import re
from collections.abc import Mapping

import msgspec
from django.conf import settings
from django.utils.translation import gettext_noop

from errors.base.jsontext import is_json, too_deep
from errors.ingest.intake import Refused
from errors.ingest.records import CONTEXT_FIELDS, TOO_DEEP, Record, json_object, object_members, record_from

_FLAT_CONTEXT = CONTEXT_FIELDS | {"headers"}
_bytea = re.compile(r"\\x(?:[0-9a-f]{2})*+").fullmatch
_encode = json.JSONEncoder(ensure_ascii=False).encode
_cells = msgspec.json.Decoder(dict[str, str]).decode


def packed_row(cells: Mapping[str, str]) -> bytes:
    """Bytes that were not UTF-8 stay as they were, for the quarantine to keep."""
    return _encode(cells).encode(errors="surrogateescape")


def row_cells(raw: bytes) -> dict[str, str]:
    try:
        return _cells(raw.decode())
    except UnicodeDecodeError as error:
        raise Refused(gettext_noop("The row is not UTF-8. Save the file as CSV UTF-8.")) from error
    except msgspec.DecodeError as error:
        raise Refused(
            gettext_noop("The row has more cells than the header, or a quote in the wrong place.")
        ) from error


def row_record(cells: dict[str, str]) -> Record:
    payload = cells.pop("raw_payload", None)
    top = {name: msgspec.json.encode(cell) for name, cell in cells.items()}
    for name in ("request_context", "headers"):
        if cells.get(name, "").lstrip().startswith(("{", "[", "null")):
            top[name] = _checked_depth(cells[name].strip().encode())
    if payload is not None:
        top |= _payload_member(payload)
    record = record_from(nested(top))
    if record.body and not record.fields.get("content_type") and _is_document(record.body):
        record.fields["content_type"] = "application/json"
    return record


def nested(top: dict[str, bytes]) -> dict[str, bytes]:
    """Moves columns such as `user_id` into `request_context`, where a record has them."""
    flat = {name: top.pop(name) for name in sorted(_FLAT_CONTEXT.intersection(top))}
    if flat:
        context = object_members(top.get("request_context"), "request_context")
        top["request_context"] = json_object(flat | context)
    return top


def _payload_member(cell: str) -> dict[str, bytes]:
    """A cell is the body itself, unless it is PostgreSQL's spelling of bytes, a JSON string or null."""
    if _bytea(cell):
        return {"raw_payload_base64": msgspec.json.encode(bytes.fromhex(cell[2:]))}
    spelled = _checked_depth(cell.encode())
    if spelled == b"null" or (cell.startswith('"') and cell.endswith('"') and is_json(spelled)):
        return {"raw_payload": spelled}
    return {"raw_payload": msgspec.json.encode(cell)}


def _is_document(body: bytes) -> bool:
    return body.lstrip().startswith((b"{", b"[")) and is_json(body)


def _checked_depth(spelled: bytes) -> bytes:
    if too_deep(spelled, settings.MAX_NESTING):
        raise Refused(TOO_DEEP % {"levels": settings.MAX_NESTING})
    return spelled
