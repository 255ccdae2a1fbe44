"""Finding the places where a known secret is quoted."""

import html
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import accumulate

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from errors.base.masking.budget import Budget, OverBudget
from errors.base.masking.escapes import ANY, to_bytes, to_text
from errors.base.masking.patterns import Bounds
from errors.base.masking.pieces import Pieces
from errors.base.masking.regions import BARE, DISTINCTIVE, Region

_SHORTEST = 3
# A long secret is sought in pieces, which bounds the matcher's backtracking and finds cut-off quotes too.
_PIECE = 64
# Up to this many needles, searching for each is quicker than building an automaton.
_FEW = 12
_MAX_QUICK_NEEDLES = 64
_BLOCK = 1 << 16
_LARGE = 1 << 14
_MAX_RESPELLED = 4096
_plain_runs = re.compile(rb"[A-Za-z0-9]+").findall
_has_other_spellings = re.compile(rb"""[\\%+ &<>"']""").search


class Echoes:
    def __init__(self, secrets: Collection[bytes], identity: bytes = b"") -> None:
        spellings = {spelled for secret in secrets for spelled in _spellings(secret)}
        self._needles = {piece for spelled in spellings for piece in _pieces(spelled)}
        self._pieces = Pieces(spellings, identity)

    def may_occur(self, text: bytes) -> bool:
        """A quick and generous answer, for text in which no ASCII character has a numeric escape."""
        if len(self._needles) > _MAX_QUICK_NEEDLES:
            return True
        # Letters and digits are spelled alike at every layer, so a quote holds the needle's longest run.
        runs = (max(_plain_runs(needle), key=len, default=b"") for needle in self._needles)
        if any(run in text for run in runs):
            return True
        return self._pieces.may_occur(text)

    def mark(self, regions: Iterable[Region]) -> None:
        if not self._needles:
            return
        small = []
        for region in regions:
            if region.takes_echoes and len(region.text) < _LARGE:
                small.append(region)
            elif region.takes_echoes:
                self._mark_large(region)
        haystack = b"\0".join([region.text for region in small])
        starts = [0, *accumulate([len(region.text) + 1 for region in small])]
        for start, end in self._occurrences(haystack):
            index = bisect_right(starts, start) - 1
            _mark(small[index], start - starts[index], end - starts[index])

    def _mark_large(self, region: Region) -> None:
        budget = Budget()
        budget.grant(len(region.text))
        try:
            for start, end in self._occurrences(region.text):
                if region.slot_kinds is None:
                    budget.spend(4 + (end - start) // 5)
                _mark(region, start, end)
        except OverBudget:
            region.mask_whole()

    def _occurrences(self, haystack: bytes) -> Iterator[Bounds]:
        if len(self._needles) <= _FEW:
            for needle in self._needles:
                start = haystack.find(needle)
                while start >= 0:
                    yield start, start + len(needle)
                    start = haystack.find(needle, start + len(needle))
        else:
            for at in range(0, len(haystack), _BLOCK):
                block = haystack[at : at + _BLOCK + 2 * _PIECE + 4]
                for matcher, overlapping in self._matchers:
                    found = matcher.find_matches_as_indexes(block, overlapping)
                    yield from ((at + start, at + end) for _, start, end in found)
        yield from self._pieces.find(haystack)

    @cached_property
    def _matchers(self) -> list[tuple[BytesAhoCorasick, bool]]:
        long = [needle for needle in self._needles if len(needle) >= DISTINCTIVE]
        short = [needle for needle in self._needles if len(needle) < DISTINCTIVE]
        return [
            (BytesAhoCorasick(long, MatchKind.LeftmostLongest, Implementation.NoncontiguousNFA), False),
            # A match inside a word is thrown away, so it must not hide one that overlaps it.
            (BytesAhoCorasick(short, MatchKind.Standard, Implementation.NoncontiguousNFA), True),
        ]


def _mark(region: Region, start: int, end: int) -> None:
    if quoted := region.text[start:end].decode(errors="replace"):
        distinctive = len(quoted) >= DISTINCTIVE
        if distinctive or _is_whole_word(quoted, region.text, start, end):
            region.add_echo(start, end, distinctive=distinctive)


def _spellings(secret: bytes) -> Iterable[bytes]:
    """Regions hold text with backslash and percent escapes undone. These are the spellings left over."""
    if not _has_other_spellings(secret):
        return (secret,)
    if len(secret) > _MAX_RESPELLED:
        return (secret, ANY.decode(secret))
    decoded, text = ANY.decode(secret), to_text(secret)
    in_html = to_bytes(html.escape(text))
    return {
        secret,
        secret.strip(),
        decoded,
        secret.replace(b" ", b"+"),
        decoded.replace(b"+", b" "),
        secret.replace(b"'", b"''"),
        in_html,
        in_html.replace(b"&#x27;", b"&#39;"),
        to_bytes(html.escape(text, quote=False)),
        to_bytes(html.unescape(text)) if "&#" not in text else secret,
    }


def _pieces(secret: bytes) -> Iterator[bytes]:
    if len(secret) < _SHORTEST or secret in BARE or secret.isspace():
        return
    start = 0
    while len(secret) - start >= 2 * _PIECE:
        end = next(
            (at for at in range(start + _PIECE, start + _PIECE + 4) if secret[at] & 0xC0 != 0x80),
            start + _PIECE,
        )
        yield secret[start:end]
        start = end
    yield secret[start:]


def _is_whole_word(quoted: str, haystack: bytes, start: int, end: int) -> bool:
    before = haystack[max(start - 4, 0) : start].decode(errors="ignore")[-1:]
    after = haystack[end : end + 4].decode(errors="ignore")[:1]
    return not (_in_word(before) and _in_word(quoted[0])) and not (_in_word(after) and _in_word(quoted[-1]))


def _in_word(character: str) -> bool:
    return character.isalnum() or character == "_"
