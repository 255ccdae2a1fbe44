"""The keys that the index holds for a text, and those that any text holding a phrase must have.

A word with a digit, or a short one, is a key as it stands. Longer runs of letters give each of their
four-letter parts, which is how part of a word is found. The start of an id is found by keys of its own.
Stored segments depend on every pattern and length here.
"""

import re
from collections.abc import Iterable
from itertools import chain, filterfalse
from typing import NamedTuple
from zlib import crc32

from errors.base.core.text import folded
from errors.search.words import MIN_PART_LENGTH, WORD, Phrase, read_escapes

# In bytes. Nearly every block has a number with any shorter start.
START_LENGTHS = (4, 5, 6, 9)

_SPACED = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_-" else 32 for byte in range(256))
_UNJOINED = bytes.maketrans(b"_-", b"  ")
_LETTER_RUN = re.compile(rf"[^\W\d_]{{{MIN_PART_LENGTH},}}")
_PARTS = re.compile(rf"(?=([^\W\d_]{{{MIN_PART_LENGTH}}}))")
_ASCII_RUN = re.compile(rb"%s+" % (b"[a-z]" * MIN_PART_LENGTH))
_ASCII_PARTS = re.compile(rb"(?=(%s))" % (b"[a-z]" * MIN_PART_LENGTH))
# "eg_123" in reg_1234567. Looking behind lets the engine skip ahead to the joint.
_JOINTS = re.compile(rb"[_-][0-9]{3}(?<=([a-z]{2}....))")
# Keeps the start of a word apart from the same characters as a whole word.
_START_SEED = 1


class Key(NamedTuple):
    value: int
    # Only a segment that `has_starts` can rule it out.
    is_start: bool = False


class Words:
    """The words of some texts, as `fold` spells them."""

    def __init__(self, texts: Iterable[str]) -> None:
        # Cutting at ASCII punctuation is fast, and leaves few distinct pieces to fold and match.
        whole = read_escapes(" ".join(texts)).encode(errors="replace")
        pieces = set(whole.translate(_SPACED).split())
        plain = b" ".join([piece for piece in pieces if piece.isascii()]).lower()
        rest = folded(b" ".join([b"", *filterfalse(bytes.isascii, pieces)]).decode())
        self._joints = _JOINTS.findall(b" ".join([plain, rest.encode()]))
        words, others = plain.translate(_UNJOINED).split(), set(WORD.findall(rest))
        self.with_digits = [
            *filterfalse(bytes.isalpha, words),
            *map(str.encode, filterfalse(str.isalpha, others)),
        ]
        self._short = [
            *(word for word in filter(bytes.isalpha, words) if len(word) < MIN_PART_LENGTH),
            *(word.encode() for word in others if len(word) < MIN_PART_LENGTH),
        ]
        self._ascii_runs, self._other_runs = set(_ASCII_RUN.findall(plain)), set(_LETTER_RUN.findall(rest))

    def keys(self, *, starts: bool) -> set[int]:
        keys = set(map(crc32, chain(self.with_digits, self._short)))
        keys.update(map(crc32, chain.from_iterable(map(_ASCII_PARTS.findall, self._ascii_runs))))
        keys.update(map(crc32, map(str.encode, chain.from_iterable(map(_PARTS.findall, self._other_runs)))))
        if starts:
            keys.update(map(crc32, self._joints))
            words = self.with_digits
            for length in START_LENGTHS:
                words = [word for word in words if len(word) >= length]
                keys.update([crc32(word[:length], _START_SEED) for word in words])
        return keys


def keys_required_by(phrase: Phrase) -> list[Key]:
    """Those likely to be rare come first."""
    begun = [word for word in WORD.finditer(phrase.text) if word.start() or not phrase.open_start]
    unended = begun.pop()[0] if begun and phrase.open_end and begun[-1].end() == len(phrase.text) else ""
    whole = sorted((word[0] for word in begun), key=len, reverse=True)
    numbered = [word for word in whole if not word.isalpha()]
    short = [word for word in whole if word.isalpha() and len(word) < MIN_PART_LENGTH]
    parts = [_PARTS.findall(run) for run in _LETTER_RUN.findall(phrase.text)]
    # Parts that do not overlap tell the most.
    spread = [part for run in parts for part in (*run[::MIN_PART_LENGTH], run[-1])]
    keys = [
        *map(_key, numbered),
        *_start_keys(unended),
        *(Key(crc32(joint), True) for joint in _JOINTS.findall(phrase.text.encode())),
        *map(_key, spread),
        *chain(*map(_start_keys, numbered)),
        *map(_key, chain(short, *parts)),
    ]
    return list(dict.fromkeys(keys))


def _key(word: str) -> Key:
    return Key(crc32(word.encode()))


def _start_keys(typed: str) -> list[Key]:
    """Longest first. Each weeds out false hits of the keys before it."""
    word = b"" if typed.isalpha() else typed.encode()
    lengths = [length for length in reversed(START_LENGTHS) if length <= len(word)]
    return [Key(crc32(word[:length], _START_SEED), True) for length in lengths]
