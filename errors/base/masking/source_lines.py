"""The lines of code in a Python traceback, where `token=token` names a variable and holds no secret."""

import re
from bisect import bisect_right
from functools import cached_property

from errors.base.masking.patterns import before

_frames = re.compile(
    rb'File "[^"\n]*+", line \d++[^\n"]*+((?:\n(?:[ |]{0,80}\|)? {4}(?! *+File ")[^\n]*+)++)'
).finditer


class SourceLines:
    def __init__(self, text: bytes) -> None:
        self._text = text

    @cached_property
    def _bounds(self) -> list[int]:
        return [bound for frame in _frames(self._text) for bound in frame.span(1)]

    def contains(self, position: int) -> bool:
        return bisect_right(self._bounds, position) % 2 == 1

    def is_code(self, position: int) -> bool:
        """In a source line, and outside its string literals."""
        if not self.contains(position):
            return False
        line = before(self._text, position).rpartition(b"\n")[2]
        return line.count(b'"') % 2 == 0 and line.count(b"'") % 2 == 0
