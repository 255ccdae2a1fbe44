"""Undoing escapes while remembering where each decoded byte was spelled."""

import re
from collections.abc import Iterable, Iterator

_UNIT = rb"\\u[0-9a-fA-F]{4}"
_UNITS = rb"%s(?:%s)*+" % (_UNIT, _UNIT)
_PAIR = rb"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
_PERCENT = rb"%[0-9a-fA-F]{2}"
_SHORT = rb"""\\["'\\/bfnrt]"""
_CONTROLS = bytes.maketrans(b"bfnrt", b"\b\f\n\r\t")


def to_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def to_text(data: bytes) -> str:
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


def _meaning(found: re.Match[bytes]) -> bytes:
    spelled = found[0]
    if len(spelled) <= 2:
        return b" " if spelled == b"+" else spelled[1:].translate(_CONTROLS)
    if len(spelled) <= 4:
        return bytes.fromhex(spelled[-2:].decode())
    if spelled.startswith(b"\\U"):
        return to_bytes(chr(int(spelled[2:], 16)))
    return to_bytes(bytes.fromhex(spelled.replace(b"\\u", b"").decode()).decode("utf-16-be", "surrogatepass"))


class Escapes:
    def __init__(self, *patterns: bytes, quote: bytes, backslash: bytes) -> None:
        self._single = re.compile(b"|".join(patterns))
        self._runs = re.compile(
            b"|".join(_UNITS if one == _UNIT else one for one in patterns if one != _PAIR)
        )
        self.occur_in = self._single.search
        self._quote = quote
        self._backslash = backslash

    def spell(self, mask: bytes) -> bytes:
        """A mask may come with the quotes that JSON at a deeper layer needs around it."""
        return mask.replace(b"\\", self._backslash).replace(b'"', self._quote)

    def decode(self, spelled: bytes) -> bytes:
        return self._runs.sub(_meaning, spelled)

    def locate(self, spelled: bytes, offsets: Iterable[int]) -> Iterator[int]:
        """Where each of the rising offsets into the decoded text stands in the spelled one."""
        escapes = self._single.finditer(spelled)
        upcoming = next(escapes, None)
        shift = 0
        for offset in offsets:
            while upcoming and upcoming.start() - shift < offset:
                shift += len(upcoming[0]) - len(_meaning(upcoming))
                upcoming = next(escapes, None)
            yield offset + shift


JSON_STRING = Escapes(_PAIR, _UNIT, _SHORT, quote=b'\\"', backslash=b"\\\\")
FORM_VALUE = Escapes(_PERCENT, rb"\+", quote=b"%22", backslash=b"%5C")
# Free text quotes JSON, Python reprs and URLs without saying which.
ANY = Escapes(
    _PAIR, _UNIT, _SHORT, rb"\\x[0-9a-fA-F]{2}", rb"\\U000[0-9a-fA-F]{5}", _PERCENT, quote=b"", backslash=b""
)
