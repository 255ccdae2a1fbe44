"""Secrets in a request's body and query string."""

import re

from errors.base.masking.escapes import FORM_VALUE, has_layers
from errors.base.masking.formats import Format, format_to_mask, is_binary_file, is_utf8
from errors.base.masking.forms import form_fields, multipart_fields
from errors.base.masking.names import is_harmless, is_label, is_labelled
from errors.base.masking.regions import IDENTIFIER, UNPACKED, Region
from errors.base.masking.scan import Scan
from errors.base.masking.unpacking import unpack

_DEEPEST_MULTIPART = 3
_MAX_INFLATION = 12
_MIN_INFLATED = 1 << 16
_part_type = re.compile(rb"(?i)content-type:([^\r\n]*+)").search
_encoded_part = re.compile(rb"(?i)content-(?:transfer-)?encoding:\s*+(?!7bit|8bit|binary|identity)").search
_free_header_text = re.compile(rb"(?im)filename\*?=[^\r\n]++|^(?!content-)[^\r\n]++").finditer
_NOT_VALUES = (b"true", b"false", b"null")


def read_body(
    scan: Scan, region: Region, kind: Format, content_type: str, depth: int = 0, content_encoding: str = ""
) -> None:
    if kind == "unreadable":
        _read_unreadable(scan, region, content_type, content_encoding, depth)
    elif kind == "binary":
        region.use_slots()
    elif kind == "form":
        _read_form(scan, region)
    elif kind == "multipart" and depth < _DEEPEST_MULTIPART:
        _read_multipart(scan, region, content_type, depth)
    else:
        _read_text(scan, region, content_type)


def _read_text(scan: Scan, region: Region, content_type: str) -> None:
    if is_utf8(region.text):
        scan.read(region)
    else:
        _read_unreadable(scan, region, content_type, "", _DEEPEST_MULTIPART)


def _read_unreadable(scan: Scan, region: Region, content_type: str, encoding: str, depth: int) -> None:
    region.mask_whole()
    if region.origin == UNPACKED:
        return
    # A small record must not be much work, however far it inflates.
    limit = _MAX_INFLATION * len(region.text) + (0 if depth else _MIN_INFLATED)
    text, is_whole = unpack(region.text, content_type, encoding, limit)
    scan.read_all &= is_whole
    content_type = content_type.replace("charset", "")
    read_body(scan, scan.root(text, origin=UNPACKED), format_to_mask(text, content_type), content_type, depth)


def read_endpoint(scan: Scan, region: Region) -> None:
    path, _, query = region.text.partition(b"?")
    region.use_slots()
    scan.read(scan.child(region, 0, len(path), kind=IDENTIFIER))
    if query:
        _read_form(scan, scan.child(region, len(path) + 1, len(region.text)))


def _read_form(scan: Scan, region: Region) -> None:
    region.use_slots()
    names = scan.rules.names
    labelled = False
    for name, head, start, end in form_fields(region.text):
        value = scan.child(region, start, end, FORM_VALUE)
        secret = names.is_secret(name) or not is_utf8(name) or (labelled and is_labelled(_last_key(name)))
        labelled = bool(is_label(_last_key(name))) and names.labels_secret(value.text)
        is_suspect = scan.rules.patterns or scan.rules.gate(region.text[head:end])
        if secret and value.text not in _NOT_VALUES and not is_harmless(name, value.text):
            scan.hide(value, 0, len(value.text))
        elif is_suspect or has_layers(value.text):
            scan.read(value)
        if not name.replace(b"_", b"").isalpha() or len(name) > 16 or start == end:
            # Not a plain name: a bare token, or a body that is no form at all.
            name_end = start - region.text.endswith(b"=", head, start)
            spelled = scan.child(region, head, name_end, FORM_VALUE, IDENTIFIER)
            if is_suspect or has_layers(name):
                scan.read(spelled)


def _last_key(name: bytes) -> bytes:
    """`value` of `fields[0][value]`."""
    return name.rpartition(b"[")[2].rstrip(b"]")


def _read_multipart(scan: Scan, region: Region, content_type: str, depth: int) -> None:
    fields = multipart_fields(region.text, content_type)
    if not fields:
        _read_text(scan, region, content_type)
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
        kind = "unreadable" if _encoded_part(headers) else format_to_mask(part.text, part_type)
        if (
            (scan.rules.names.is_secret(name) or not is_utf8(name))
            and part.text not in _NOT_VALUES
            and not is_harmless(name, part.text)
        ):
            scan.hide(part, 0, len(part.text))
        elif part.text:
            is_archive = (
                b"filename" in headers and kind == "unreadable" and is_binary_file(part.text, part_type)
            )
            read_body(scan, part, "binary" if is_archive else kind, part_type, depth + 1)
    _read_between_parts(scan, region, position, len(region.text))


def _read_between_parts(scan: Scan, region: Region, start: int, end: int) -> None:
    """More than a boundary stands here when there is a preamble, or a part without proper headers."""
    if len(region.text[start:end].split(maxsplit=1)) > 1:
        _read_text(scan, scan.child(region, start, end, kind=IDENTIFIER), "")
