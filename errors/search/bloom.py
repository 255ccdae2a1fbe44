"""Bloom filters, interleaved so that one short read tests a key against all of a segment's lanes.

A lane's filter is a row of 32-byte blocks, and a key sets a few bits in one of them. Block n of every lane
is stored together as page n. Stored segments depend on every constant here.
"""

from collections.abc import Collection, Sequence
from hashlib import sha256

BLOCK_BYTES = 32
# About 24 bits a key, for a false hit in one lane of some thousands.
KEYS_PER_BLOCK = 11
_PATTERN_BITS = 11
_PATTERN_MASK = (1 << _PATTERN_BITS) - 1
# Where a key's second pattern is taken from.
_HIGH = 32 - _PATTERN_BITS

_PATTERNS = [
    sum({1 << bit for bit in sha256(number.to_bytes(2)).digest()[:3]}) for number in range(1 << _PATTERN_BITS)
]


def page_count(lanes: Sequence[Collection[int]]) -> int:
    """Odd, so that the page depends on all of a key's bits."""
    return max(map(len, lanes)) // KEYS_PER_BLOCK | 1


def build(lanes: Sequence[Collection[int]], pages: int) -> bytes:
    """Key k is on page `k % pages`."""
    filters = []
    for keys in lanes:
        blocks = [0] * pages
        for key in keys:
            blocks[key % pages] |= _PATTERNS[key & _PATTERN_MASK] | _PATTERNS[key >> _HIGH]
        filters.append([block.to_bytes(BLOCK_BYTES) for block in blocks])
    return b"".join([block for page in zip(*filters, strict=True) for block in page])


def replace_lane(bits: bytes, lane: int, keys: Collection[int], pages: int) -> bytes:
    changed, own, page_bytes = bytearray(bits), build([keys], pages), len(bits) // pages
    for page in range(pages):
        start = page * page_bytes + lane * BLOCK_BYTES
        changed[start : start + BLOCK_BYTES] = own[page * BLOCK_BYTES : (page + 1) * BLOCK_BYTES]
    return bytes(changed)


class Probe:
    def __init__(self, key: int) -> None:
        self.key = key
        pattern = (_PATTERNS[key & _PATTERN_MASK] | _PATTERNS[key >> _HIGH]).to_bytes(BLOCK_BYTES)
        self._bytes = [(offset, mask) for offset, mask in enumerate(pattern) if mask]

    def narrow(self, lanes: Sequence[int], page: bytes) -> Sequence[int]:
        """Those of the lanes that may hold the key."""
        for offset, mask in self._bytes:
            column = page[offset::BLOCK_BYTES]
            if not (lanes := [lane for lane in lanes if column[lane] & mask == mask]):
                break
        return lanes
