"""Measuring nesting without parsing."""

from array import array
from itertools import accumulate

_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))
_BLOCK = 1 << 16
_STRIDE = 256


def too_deep(data: bytes, limit: int) -> bool:
    """Whether arrays and objects nest deeper than `limit`. Brackets inside strings do not count."""
    if len(data) <= limit or data.count(b"[") + data.count(b"{") <= limit:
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
