"""Undoing escapes while remembering where each decoded byte was spelled."""

import re
from array import array
from binascii import unhexlify
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import accumulate

import msgspec

_UNIT = rb"\\u[0-9a-fA-F]{4}"
_PAIR = rb"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_PERCENT = rb"%[0-9a-fA-F]{2}"
_SHORT = rb"""\\["'\\/bfnrt]"""
_CONTROLS = bytes.maketrans(b"bfnrt", b"\b\f\n\r\t")
_percent_runs = re.compile(rb"%s(?:%s)*+" % (_PERCENT, _PERCENT)).sub
_json_string = msgspec.json.Decoder(str).decode
# Whether decoded text may have more escapes, or be a document.
has_layers = re.compile(rb"[\\%\[{]").search


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def to_text(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


@lru_cache(maxsize=4096)
def _meaning(spelled: bytes) -> bytes:
    if len(spelled) <= 2:
        return b" " if spelled == b"+" else spelled[1:].translate(_CONTROLS)
    if len(spelled) <= 4:
        return bytes.fromhex(spelled[-2:].decode())
    if spelled.startswith(b"\\U"):
        return to_bytes(chr(int(spelled[2:], 16)))
    return to_bytes(bytes.fromhex(spelled.replace(b"\\u", b"").decode()).decode("utf-16-be", "surrogatepass"))


class Escapes:
    def __init__(self, *patterns: bytes, quote: bytes, backslash: bytes) -> None:
        escape = re.compile(b"|".join(patterns))
        self.occur_in = escape.search
        # Plain text and escapes by turns.
        self._split = re.compile(b"(%s)" % escape.pattern).split
        self._quote = quote
        self._backslash = backslash

    def spell(self, mask: bytes) -> bytes:
        """A mask may come with the quotes that JSON at a deeper layer needs around it."""
        return mask.replace(b"\\", self._backslash).replace(b'"', self._quote)

    def decode(self, spelled: bytes) -> bytes:
        if not self.occur_in(spelled):
            return spelled
        parts = self._split(spelled)
        parts[1::2] = map(_meaning, parts[1::2])
        return b"".join(parts)

    def locate(self, spelled: bytes, offsets: Iterable[int]) -> Iterator[int]:
        """Where each of the offsets into the decoded text stands in the spelled one."""
        parts = self._split(spelled)
        spelled_ends = array("q", accumulate(map(len, parts)))
        parts[1::2] = map(_meaning, parts[1::2])
        decoded_ends = array("q", accumulate(map(len, parts)))
        for offset in offsets:
            index = bisect_left(decoded_ends, offset)
            yield spelled_ends[index] - (0 if index % 2 else decoded_ends[index] - offset)


class _JsonEscapes(Escapes):
    def decode(self, spelled: bytes) -> bytes:
        try:
            return _json_string(b'"%b"' % spelled).encode()
        except (msgspec.DecodeError, UnicodeDecodeError):
            return super().decode(spelled)


class _FormEscapes(Escapes):
    def decode(self, spelled: bytes) -> bytes:
        spaced = spelled.replace(b"+", b" ")
        return _percent_runs(_unquoted, spaced) if b"%" in spaced else spaced


def _unquoted(run: re.Match[bytes]) -> bytes:
    return unhexlify(run[0].replace(b"%", b""))


JSON_STRING = _JsonEscapes(_PAIR, _UNIT, _SHORT, quote=b'\\"', backslash=b"\\\\")
FORM_VALUE = _FormEscapes(_PERCENT, rb"\+", quote=b"%22", backslash=b"%5C")
# Free text quotes JSON, Python reprs and URLs without saying which.
ANY = Escapes(
    _PAIR, _UNIT, _SHORT, rb"\\x[0-9a-fA-F]{2}", rb"\\U000[0-9a-fA-F]{5}", _PERCENT, quote=b"", backslash=b""
)
