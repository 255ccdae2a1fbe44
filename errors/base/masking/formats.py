"""Telling text that can be masked from media, and from text that cannot be read."""

import codecs
import re
from typing import Literal

Format = Literal["text", "form", "multipart", "binary", "unreadable"]

_media = re.compile(
    rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....(?:WAVE|WEBP|AVI )|OggS\0|fLaC[\0\x80]|ID3[\2-\4]|%PDF-"
    rb"|PK\x03\x04|#!AMR|caff\0|\x1aE\xdf\xa3|\0\0..ftyp",
    re.DOTALL,
).match
# gzip, zstd, zlib, bzip2, xz and LZ4; then UTF-16 and UTF-32, with a byte order mark or without.
_packed_or_wide = re.compile(
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|\x78[\x01\x9c\xda]|BZh\d1AY|\xfd7zXZ|\x04\x22\x4d\x18"
    rb"|\xff\xfe|\xfe\xff|\0\0\xfe\xff|\0{0,3}[\t-~](?:\0{1,3}[\t-~]){3}|\0?[\[{]\0"
).match
_charset = re.compile(r"""charset\s*+=\s*+["']?([\w-]++)""").search
is_textual = re.compile(r"text/|json|xml|urlencoded|graphql|yaml").search
_control = re.compile(rb"[\0-\x08\x0e-\x1a]").search
_HEAD = 512


def format_of(body: bytes, content_type: str) -> Format:
    declared = content_type.lower()
    if _media(body):
        return "binary"
    if _packed_or_wide(body) or ("charset" in declared and _is_foreign(body, declared)):
        return "unreadable"
    if body.startswith((b"{", b"[", b"<")):
        return "text"
    if "multipart/" in declared or body.startswith(b"--"):
        return "multipart"
    if "urlencoded" in declared:
        return "form"
    head = body[:_HEAD]
    if not is_textual(declared) and _control(head) and "\ufffd" in head.decode(errors="replace")[:-1]:
        return "binary"
    return "text"


def is_utf8(body: bytes) -> bool:
    """Also if it was cut inside its last character, or holds a lone surrogate as JSON may."""
    try:
        return body.isascii() or bool(codecs.utf_8_decode(body, "surrogatepass", False)[1])
    except UnicodeDecodeError:
        return False


def format_to_mask(body: bytes, content_type: str) -> Format:
    """Stricter than `format_of`: whatever is neither UTF-8 nor a known kind of media is unreadable."""
    kind = format_of(body, content_type)
    return kind if body.isascii() or kind == "multipart" or _media(body) or is_utf8(body) else "unreadable"


def is_binary_file(body: bytes, content_type: str) -> bool:
    """For an uploaded file, which is left alone unless it may be text."""
    is_wide = body.startswith((b"\xff\xfe", b"\xfe\xff"))
    return not is_textual(content_type.lower()) and not is_wide and bool(_control(body[:_HEAD]))


def _is_foreign(body: bytes, declared: str) -> bool:
    charset = found[1] if (found := _charset(declared)) else "utf-8"
    # Java clients declare Latin-1 on plain ASCII by default.
    return charset not in ("utf-8", "utf8", "us-ascii", "binary") and not (
        charset == "iso-8859-1" and body.isascii()
    )
