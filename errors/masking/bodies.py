"""Secrets in a request's body and query string."""

import re

from errors.masking.escapes import FORM_VALUE
from errors.masking.formats import Format, format_of, is_textual
from errors.masking.forms import form_fields, multipart_fields
from errors.masking.names import LABELLED, LABELS, is_count
from errors.masking.regions import BARE, IDENTIFIER, Region
from errors.masking.scan import Scan

_DEEPEST_MULTIPART = 3
_part_type = re.compile(rb"(?i)content-type:([^\r\n]*+)").search
_encoded_part = re.compile(rb"(?i)content-(?:transfer-)?encoding:\s*+(?!7bit|8bit|binary|identity)").search
_free_header_text = re.compile(rb"(?im)filename\*?=[^\r\n]++|^(?!content-)[^\r\n]++").finditer
_NOT_VALUES = (b"true", b"false", b"null")


def read_body(scan: Scan, region: Region, kind: Format, content_type: str, depth: int = 0) -> None:
    if kind == "unreadable":
        region.spans.append((0, len(region.text), BARE))
    elif kind == "binary":
        region.use_slots()
    elif kind == "form":
        _read_form(scan, region)
    elif kind == "multipart" and depth < _DEEPEST_MULTIPART:
        _read_multipart(scan, region, content_type, depth)
    else:
        scan.read(region)


def read_endpoint(scan: Scan, region: Region) -> None:
    path, _, query = region.text.partition(b"?")
    region.use_slots()
    scan.read(scan.child(region, 0, len(path), kind=IDENTIFIER))
    if query:
        _read_form(scan, scan.child(region, len(path) + 1, len(region.text)))


def _read_form(scan: Scan, region: Region) -> None:
    region.use_slots()
    is_secret = scan.rules.names.is_secret
    labelled = False
    for name, head, start, end in form_fields(region.text):
        value = scan.child(region, start, end, FORM_VALUE)
        secret = is_secret(name) or (labelled and name.lower() in LABELLED)
        labelled = name.lower() in LABELS and is_secret(value.text)
        if secret and value.text not in _NOT_VALUES and not is_count(name, value.text):
            scan.hide(value, 0, len(value.text))
        else:
            scan.read(value)
        if not name.replace(b"_", b"").isalpha() or len(name) > 16 or start == end:
            # Not a plain name: a bare token, or a body that is no form at all.
            name_end = start - region.text.endswith(b"=", head, start)
            scan.read(scan.child(region, head, name_end, FORM_VALUE, IDENTIFIER))


def _read_multipart(scan: Scan, region: Region, content_type: str, depth: int) -> None:
    fields = multipart_fields(region.text, content_type)
    if not fields:
        scan.read(region)
        return
    region.use_slots()
    position = 0
    for name, head, start, end in fields:
        _read_between_parts(scan, region, position, head)
        position = end
        headers = region.text[head:start]
        for free in _free_header_text(region.text, head, start):
            scan.read(scan.child(region, *free.span(), kind=IDENTIFIER))
        part = scan.child(region, start, end)
        part_type = found[1].decode(errors="replace") if (found := _part_type(headers)) else ""
        kind = "unreadable" if _encoded_part(headers) else format_of(part.text, part_type)
        if (
            scan.rules.names.is_secret(name)
            and part.text not in _NOT_VALUES
            and not is_count(name, part.text)
        ):
            scan.hide(part, 0, len(part.text))
        elif part.text:
            is_archive = b"filename" in headers and kind == "unreadable" and not is_textual(part_type.lower())
            read_body(scan, part, "binary" if is_archive else kind, part_type, depth + 1)
    _read_between_parts(scan, region, position, len(region.text))


def _read_between_parts(scan: Scan, region: Region, start: int, end: int) -> None:
    """More than a boundary stands here when there is a preamble, or a part without proper headers."""
    if len(region.text[start:end].split(maxsplit=1)) > 1:
        scan.read(scan.child(region, start, end, kind=IDENTIFIER))
