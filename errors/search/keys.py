"""The keys that the index holds for a text, and those that any text holding a phrase must have.

A word with a digit, or a short one, is a key as it stands. Longer runs of letters give each of their
four-letter parts, which is how part of a word is found.
"""

import re
from collections.abc import Collection
from functools import lru_cache
from zlib import crc32

from errors.search.words import MIN_PART_LENGTH, WORD, Phrase

_SEPARATORS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_LETTER_RUN = re.compile(rf"[^\W\d_]{{{MIN_PART_LENGTH},}}")
_MAX_CACHED = 40


def pieces_of(folded: str) -> list[bytes]:
    """Cut at ASCII punctuation only, which is fast. `keys_of` does the rest on distinct pieces."""
    return folded.encode(errors="replace").translate(_SEPARATORS).split()


def keys_of(pieces: Collection[bytes]) -> set[int]:
    words = {piece for piece in pieces if piece.isascii()}
    others = b" ".join([piece for piece in pieces if not piece.isascii()]).decode()
    keys = {crc32(word) for word in words if len(word) < MIN_PART_LENGTH or not word.isalpha()}
    keys.update(crc32(word.encode()) for word in WORD.findall(others) if _is_whole_key(word))
    for run in set(_LETTER_RUN.findall(f"{b' '.join(words).decode()} {others}")):
        keys.update(_cached_parts(run) if len(run) <= _MAX_CACHED else _parts(run))
    return keys


def keys_required_by(phrase: Phrase) -> list[int]:
    """Those likely to be rare come first."""
    whole = [
        word[0]
        for word in WORD.finditer(phrase.text)
        if _is_whole_key(word[0])
        and not (phrase.open_start and word.start() == 0)
        and not (phrase.open_end and word.end() == len(phrase.text))
    ]
    whole.sort(key=lambda word: (word.isalpha(), -len(word)))
    keys = [crc32(word.encode()) for word in whole]
    parts = [_parts(run) for run in _LETTER_RUN.findall(phrase.text)]
    # Parts that do not overlap tell the most.
    spread = [key for run in parts for key in (*run[::MIN_PART_LENGTH], run[-1])]
    numbered = sum(not word.isalpha() for word in whole)
    return list(
        dict.fromkeys([*keys[:numbered], *spread, *keys[numbered:], *(key for run in parts for key in run)])
    )


def _is_whole_key(word: str) -> bool:
    return len(word) < MIN_PART_LENGTH or not word.isalpha()


def _parts(run: str) -> tuple[int, ...]:
    return tuple(
        crc32(run[start : start + MIN_PART_LENGTH].encode())
        for start in range(len(run) - MIN_PART_LENGTH + 1)
    )


_cached_parts = lru_cache(maxsize=8192)(_parts)
