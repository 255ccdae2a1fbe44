"""The tolerant tokeniser: linear in time, and without recursion."""

import math
import re
from array import array
from collections import deque
from collections.abc import Iterator
from itertools import accumulate
from typing import Literal

import msgspec

Kind = Literal["open", "close", "key", "scalar"]
Token = tuple[Kind, int, int]

REFUSED = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
WHITESPACE = b" \t\r\n"
STRING = rb'"[^"\\]*+(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])[^"\\]*+)*+"'

_SPACE = rb"[ \t\r\n]*+"
_SCALAR = STRING + rb"|-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][+-]?\d++)?|true|false|null|NaN|-?Infinity"
_space = re.compile(_SPACE).match
_value = re.compile(rb"%s(?:(%s)|(\[++|\{))" % (_SPACE, _SCALAR)).match
_key = re.compile(rb"%s(%s)%s:" % (_SPACE, STRING, _SPACE)).match
_after_value = re.compile(rb"%s(?:(,)|(\]++|\}))" % _SPACE).match
_CLOSERS = bytes.maketrans(b"[{", b"]}")
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_BLOCK = 1 << 16
_STRIDE = 256
_skip = msgspec.json.Decoder(msgspec.Raw).decode


class MalformedJson(ValueError):  # noqa: N818
    """Not JSON. The message gives a position and never quotes the input, which may hold secrets."""

    def __init__(self, position: int, expected: str) -> None:
        super().__init__(position, expected)
        self.position = position
        self.expected = expected

    def __str__(self) -> str:
        return f"malformed JSON at byte {self.position}: expected {self.expected}"


def skip_space(data: bytes, position: int) -> int:
    found = _space(data, position)
    return found.end() if found else position


def value_tokens(data: bytes, position: int, deepest: float = math.inf) -> Iterator[Token]:
    """The tokens of the one value that starts at `position`. Adjacent square brackets come as one token."""
    closers = bytearray()
    while True:
        if closers.endswith(b"}"):
            if not (found := _key(data, position)):
                raise MalformedJson(skip_space(data, position), "a quoted name and a colon")
            yield "key", found.start(1), found.end(1)
            position = found.end()
        if not (found := _value(data, position)):
            raise MalformedJson(skip_space(data, position), "a value")
        position = found.end()
        if found.lastindex == 1:
            yield "scalar", found.start(1), position
        else:
            yield "open", found.start(2), position
            closers += found[2].translate(_CLOSERS)
            if len(closers) > deepest:
                raise MalformedJson(position, "less nesting")
            if not data.startswith(closers[-1:], skip_space(data, position)):
                continue
        while closers:
            found = _after_value(data, position)
            if found and found.lastindex == 1:
                position = found.end()
                break
            start, position = _close(data, position, found, closers)
            yield "close", start, position
        else:
            return


def _close(data: bytes, position: int, found: re.Match[bytes] | None, closers: bytearray) -> tuple[int, int]:
    if found:
        start = found.start(2)
        run = data[start : min(found.end(), start + len(closers))]
        if closers.endswith(run):
            del closers[-len(run) :]
            return start, start + len(run)
    raise MalformedJson(skip_space(data, position), "a comma or the matching bracket")


def value_end(data: bytes, position: int, deepest: float = math.inf) -> int:
    return deque(value_tokens(data, position, deepest), maxlen=1)[0][2]


def tokens(data: bytes) -> Iterator[Token]:
    """(kind, start, end) of each token of a whole document, brackets one by one, less commas and colons."""
    end = 0
    for kind, start, end in value_tokens(data, 0):
        if kind in ("open", "close"):
            yield from ((kind, at, at + 1) for at in range(start, end))
        else:
            yield kind, start, end
    _expect_end(data, end)


def _expect_end(data: bytes, position: int) -> None:
    if (position := skip_space(data, position)) < len(data):
        raise MalformedJson(position, "the end")


def is_strict(data: bytes) -> bool:
    """Whether msgspec takes this for exactly one value."""
    try:
        _skip(data)
    except REFUSED:
        return False
    return True


def validate(data: bytes) -> None:
    """Raise MalformedJson unless this is exactly one value."""
    if not is_strict(data):
        _expect_end(data, value_end(data, 0))


def is_json(data: bytes) -> bool:
    try:
        validate(data)
    except MalformedJson:
        return False
    return True


def too_deep(data: bytes, limit: int) -> bool:
    """Whether arrays and objects nest deeper than `limit`. Brackets inside strings do not count."""
    # Finding is much quicker than counting, and a long record mostly ends in a file as base64.
    end = max(data.rfind(b"["), data.rfind(b"{")) + 1
    if data.count(b"[", 0, end) + data.count(b"{", 0, end) <= limit:
        return False
    structure = data.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_STEPS, _NOT_STRUCTURE)
    depth = in_string = 0
    for block in range(0, len(structure), _BLOCK):
        pieces = structure[block : block + _BLOCK].replace(b'""', b"").split(b'"')
        steps = b"".join(pieces[in_string::2])
        in_string = (in_string + len(pieces) - 1) % 2
        for at in range(0, len(steps), _STRIDE):
            stride = steps[at : at + _STRIDE]
            opened = stride.count(1)
            if depth + opened > limit and depth + max(accumulate(array("b", stride))) > limit:
                return True
            depth += 2 * opened - len(stride)
    return False
