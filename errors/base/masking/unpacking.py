"""Opening a compressed or foreign body. It is masked whole, but its secrets may be quoted elsewhere."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from errors.base.core.encodings import DECODERS, inflate
from errors.base.core.problems import Problem, TooLarge
from errors.base.masking.formats import is_utf8

_MAGIC = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5": "zstd",
    b"x\x01": "deflate",
    b"x\x9c": "deflate",
    b"x\xda": "deflate",
}
_charset = re.compile(
    r"""charset\s*+=\s*+["']?(utf-(?:16|32)[lb]e|(?:windows-|cp)(?:125[0-8]|866)|koi8-[ru]|iso-8859-\d\d?"""
    r"|shift_jis|euc-jp|euc-kr|gbk|gb2312|big5)"
).search


class Unpacked(NamedTuple):
    text: bytes
    is_whole: bool


def unpack(body: bytes, content_type: str, content_encoding: str, limit: int) -> Unpacked:
    is_whole = True
    if encoding := _MAGIC.get(body[:2], content_encoding.strip().lower()):
        try:
            body = inflate(body, encoding, limit=limit)
        except TooLarge:
            body, is_whole = DECODERS[encoding.removeprefix("x-")](body, limit), False
        except Problem:
            # A sender may log the decoded body along with the original headers.
            is_whole = is_utf8(body)
    return Unpacked(_as_utf8(body, content_type), is_whole)


def _as_utf8(body: bytes, content_type: str) -> bytes:
    if declared := _charset(content_type.lower()):
        charset = declared[1]
    elif (charset := json.detect_encoding(body)).startswith("utf-8"):
        charset = "utf-8" if is_utf8(body) else "cp1251"
    with suppress(LookupError):
        return body.decode(charset, errors="replace").encode()
    return body
