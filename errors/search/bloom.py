"""Bloom filters, interleaved so that one short read tests a key against all of a segment's blocks.

A block's filter is a row of 32-byte cells, and a key sets a few bits in one of them. Cell n of every block
is stored together as page n. Stored segments depend on every constant here.
"""

from collections.abc import Collection, Sequence
from hashlib import sha256

CELL_BYTES = 32
# About 24 bits a key, for a false hit in one block of some thousands.
KEYS_PER_CELL = 11
_PATTERN_BITS = 11
_PATTERN_MASK = (1 << _PATTERN_BITS) - 1
# Where a key's second pattern is taken from.
_HIGH = 32 - _PATTERN_BITS

_PATTERNS = [
    sum({1 << bit for bit in sha256(number.to_bytes(2)).digest()[:3]}) for number in range(1 << _PATTERN_BITS)
]


def page_count(blocks: Sequence[Collection[int]]) -> int:
    """Odd, so that the page depends on all of a key's bits. A block much fuller than the rest is crowded."""
    sizes = list(map(len, blocks))
    return max(sum(sizes) // len(sizes), max(sizes) * 2 // 3) // KEYS_PER_CELL | 1


def build(blocks: Sequence[Collection[int]], pages: int) -> bytes:
    """Key k is on page `k % pages`."""
    filters = []
    for keys in blocks:
        cells = [0] * pages
        for key in keys:
            cells[key % pages] |= _PATTERNS[key & _PATTERN_MASK] | _PATTERNS[key >> _HIGH]
        filters.append([cell.to_bytes(CELL_BYTES) for cell in cells])
    return b"".join([cell for page in zip(*filters, strict=True) for cell in page])


def replace_block(bits: bytes, block: int, keys: Collection[int], pages: int) -> bytes:
    changed, own, page_bytes = bytearray(bits), build([keys], pages), len(bits) // pages
    for page in range(pages):
        start = page * page_bytes + block * CELL_BYTES
        changed[start : start + CELL_BYTES] = own[page * CELL_BYTES : (page + 1) * CELL_BYTES]
    return bytes(changed)


class Probe:
    def __init__(self, key: int) -> None:
        pattern = (_PATTERNS[key & _PATTERN_MASK] | _PATTERNS[key >> _HIGH]).to_bytes(CELL_BYTES)
        self._bytes = [(offset, mask) for offset, mask in enumerate(pattern) if mask]

    def narrow(self, blocks: Sequence[int], page: bytes) -> Sequence[int]:
        """Those of the blocks that may hold the key."""
        for offset, mask in self._bytes:
            column = page[offset::CELL_BYTES]
            if not (blocks := [block for block in blocks if column[block] & mask == mask]):
                break
        return blocks
