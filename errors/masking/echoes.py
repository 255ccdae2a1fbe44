"""Finding the places where a known secret is quoted."""

import html
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from errors.masking.escapes import ANY, to_bytes, to_text
from errors.masking.regions import BARE, DISTINCTIVE, Region
from errors.masking.shapes import Bounds

_SHORTEST = 3
# A long secret is sought in pieces, which bounds the matcher's backtracking and finds cut-off quotes too.
_PIECE = 64
# Up to this many needles, searching for each is quicker than building an automaton.
_FEW = 12
_BLOCK = 1 << 16
_plain_runs = re.compile(rb"[A-Za-z0-9]+").findall
_has_other_spellings = re.compile(rb"""[\\%+ &<>"']""").search


def mark_echoes(regions: list[Region], secrets: Iterable[bytes]) -> None:
    needles = {piece for secret in secrets for spelled in _spellings(secret) for piece in _pieces(spelled)}
    if not needles:
        return
    haystack = b"\0".join([region.text for region in regions])
    starts = [0, *accumulate([len(region.text) + 1 for region in regions])]
    for start, end in _occurrences(haystack, needles):
        quoted = haystack[start:end].decode(errors="replace")
        distinctive = len(quoted) >= DISTINCTIVE
        if distinctive or _is_whole_word(quoted, haystack, start, end):
            index = bisect_right(starts, start) - 1
            regions[index].add_echo(start - starts[index], end - starts[index], distinctive=distinctive)


def may_echo(text: bytes, secrets: Iterable[bytes]) -> bool:
    """A quick and generous answer, for text in which no ASCII character has a numeric escape."""
    for count, secret in enumerate(secrets):
        if count >= _FEW:
            return True
        # Letters and digits are spelled alike at every layer, so a quote of a piece contains its longest run.
        for spelled in _spellings(secret):
            if any(max(_plain_runs(piece), key=len, default=b"") in text for piece in _pieces(spelled)):
                return True
    return False


def _spellings(secret: bytes) -> Iterable[bytes]:
    """Regions hold text with backslash and percent escapes undone. These are the spellings left over."""
    if not _has_other_spellings(secret):
        return (secret,)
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


def _occurrences(haystack: bytes, needles: set[bytes]) -> Iterator[Bounds]:
    if len(needles) <= _FEW:
        for needle in needles:
            start = haystack.find(needle)
            while start >= 0:
                yield start, start + len(needle)
                start = haystack.find(needle, start + len(needle))
        return
    if long := [needle for needle in needles if len(needle) >= DISTINCTIVE]:
        matcher = BytesAhoCorasick(long, MatchKind.LeftmostLongest, Implementation.NoncontiguousNFA)
        yield from (found[1:] for found in matcher.find_matches_as_indexes(haystack))
    if short := [needle for needle in needles if len(needle) < DISTINCTIVE]:
        # A match inside a word is thrown away, so it must not hide one that overlaps it.
        matcher = BytesAhoCorasick(short, MatchKind.Standard, Implementation.NoncontiguousNFA)
        for at in range(0, len(haystack), _BLOCK):
            block = haystack[at : at + _BLOCK + DISTINCTIVE]
            yield from (
                (at + start, at + end) for _, start, end in matcher.find_matches_as_indexes(block, True)
            )


def _is_whole_word(quoted: str, haystack: bytes, start: int, end: int) -> bool:
    before = haystack[max(start - 4, 0) : start].decode(errors="ignore")[-1:]
    after = haystack[end : end + 4].decode(errors="ignore")[:1]
    return not (_in_word(before) and _in_word(quoted[0])) and not (_in_word(after) and _in_word(quoted[-1]))


def _in_word(character: str) -> bool:
    return character.isalnum() or character == "_"
