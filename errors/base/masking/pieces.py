"""Finding a part of a secret, as is left when a library cuts a long value."""

import re
from collections.abc import Collection, Iterator
from heapq import nsmallest

from errors.base.masking.escapes import ANY
from errors.base.masking.patterns import Bounds
from errors.base.masking.regions import DISTINCTIVE
from errors.base.masking.words import CUT, is_opaque, is_plain

_LETTER = rb"[\w\x80-\xff]"
_long_words = re.compile(rb"%s{%d,}+" % (_LETTER, DISTINCTIVE))
_cuts = re.compile(rb" ?(?:%s) ?" % CUT).finditer
_is_letter = re.compile(_LETTER).match
_next_gap = re.compile(rb"[^\w\x80-\xff]").search
_SLICE = 64 * 1024
# Beside a cut, this much of a secret's start or end gives it away.
_MIN_AT_CUT = 4
_MIN_PHRASE = 12
# This much of the secrets is searched in full. Of the rest, only starts and ends are known.
_MAX_SEARCHED = 4096
_EDGE = 12
_MAX_SAMPLED = 256
# A piece never takes in the syntax around it.
_SYNTAX = frozenset(b'\0"&=\\')


class Pieces:
    def __init__(self, secrets: Collection[bytes], identity: bytes = b"") -> None:
        """A word in `identity` is no piece, even if a cookie holds it too."""
        long = [
            each for each in secrets if len(each) > DISTINCTIVE and not each.startswith((b"{", b"[", b"<"))
        ]
        shortest = nsmallest(_MAX_SEARCHED // DISTINCTIVE, zip(map(len, long), long, strict=True))
        joined = b"\0%s\0" % b"\0".join(each for _, each in shortest)
        self._searched = joined[:_MAX_SEARCHED]
        self._edges: set[bytes] = set()
        if len(joined) > _MAX_SEARCHED:
            self._edges = {edge for each in long for edge in (each[:_EDGE], each[-_EDGE:])}
        self._identity = identity
        self._long = set(long)

    def may_occur(self, text: bytes) -> bool:
        """For text that may still have short escapes, such as `\\n`, and escaped letters outside ASCII."""
        searched = self._searched
        if len(searched) > _MAX_SAMPLED or not searched.isascii():
            return any(start < end for start, end in self.find(ANY.decode(text)))
        # Every piece holds one of these samples.
        samples = [searched[at : at + 5] for at in range(0, len(searched) - 4, 4)]
        samples += [edge for each in self._long for edge in (each[:_MIN_AT_CUT], each[-_MIN_AT_CUT:])]
        return any(map(text.__contains__, samples))

    def find(self, text: bytes) -> Iterator[Bounds]:
        """An empty stretch stands for a place that was examined in vain."""
        if not self._long:
            return
        if words := self._words(text):
            position = 0
            for word in _long_words.finditer(text):
                if word.start() >= position and word[0] in words:
                    start, position = self._around(text, word, position)
                    yield start, position
        if b"..." in text or "…".encode() in text:
            for cut in _cuts(text):
                yield self._before(text, cut.start())
                yield self._after(text, cut.end())

    def _words(self, text: bytes) -> set[bytes]:
        searched, edges = self._searched, self._edges
        return {
            word
            for words in _words_by_slice(text)
            for word in words - self._long
            if (word in searched or (edges and (word[:_EDGE] in edges or word[-_EDGE:] in edges)))
            and word not in self._identity
            and is_opaque(word)
        }

    def _around(self, text: bytes, word: re.Match[bytes], first: int) -> Bounds:
        """The word may stand in several spellings of its secret, and the text follows one of them."""
        places = {self._searched.find(word[0]), self._searched.rfind(word[0])}
        starts, ends = zip(*(self._grown(text, word.span(), at, first) for at in places), strict=True)
        return min(starts), max(ends)

    def _before(self, text: bytes, cut: int) -> Bounds:
        seed = text[max(cut - _MIN_AT_CUT, 0) : cut]
        if len(seed) < _MIN_AT_CUT or (at := self._searched.find(seed)) < 0:
            return cut, cut
        start, _ = self._grown(text, (cut - _MIN_AT_CUT, cut), at, 0)
        is_start = b"\0" + text[start:cut] in self._searched and not (start and _is_letter(text, start - 1))
        return (start, cut) if is_start and _is_telling(text[start:cut]) else (cut, cut)

    def _after(self, text: bytes, cut: int) -> Bounds:
        seed = text[cut : cut + _MIN_AT_CUT]
        if len(seed) < _MIN_AT_CUT or (at := self._searched.rfind(seed)) < 0:
            return cut, cut
        _, end = self._grown(text, (cut, cut + _MIN_AT_CUT), at, cut)
        is_end = text[cut:end] + b"\0" in self._searched and not _is_letter(text, end)
        return (cut, end) if is_end and _is_telling(text[cut:end]) else (cut, cut)

    def _grown(self, text: bytes, bounds: Bounds, at: int, first: int) -> Bounds:
        """`bounds` widened as far as the text agrees with the secret that holds them `at` that offset."""
        (start, end), secrets = bounds, self._searched
        if at < 0:
            return bounds
        shift = at - start
        while (
            start > first and text[start - 1] == secrets[start - 1 + shift] and text[start - 1] not in _SYNTAX
        ):
            start -= 1
        last = min(len(text), len(secrets) - shift)
        while end < last and text[end] == secrets[end + shift] and text[end] not in _SYNTAX:
            end += 1
        # Two letters may share their first byte.
        while start < bounds[0] and text[start] & 0xC0 == 0x80:
            start += 1
        while bounds[1] < end < len(text) and text[end] & 0xC0 == 0x80:
            end -= 1
        return start, end


def _words_by_slice(text: bytes) -> Iterator[set[bytes]]:
    """One set of all the words would outgrow the processor's cache, and take several times their memory."""
    start = 0
    while start < len(text):
        gap = _next_gap(text, start + _SLICE)
        end = gap.start() if gap else len(text)
        yield set(_long_words.findall(text, start, end))
        start = end


def _is_telling(piece: bytes) -> bool:
    """The word "password" is no piece of `password123`, but the first words of a passphrase are."""
    return not is_plain(piece) or len(piece.decode(errors="ignore")) >= _MIN_PHRASE
