"""Two ways to match that cannot read far and come back empty, which is what makes a scan quadratic.

A `finder` looks for the next place of interest. A `probe` checks what stands at one place. A plain `re`
pattern is safe only if its caller moves past all that it read.
"""

import re
from collections.abc import Callable

import re2

Bounds = tuple[int, int]
Finder = Callable[[bytes, int], Bounds | None]
Probe = Callable[[bytes, int], re.Match[bytes] | None]

REACH = 512
_WINDOW = 4 * REACH


def re2_options() -> re2.Options:
    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.max_mem = 32 << 20
    options.never_capture = True
    return options


def finder(pattern: bytes) -> Finder:
    """For an RE2 pattern whose matches are at most REACH long."""
    search = re2.compile(pattern, re2_options()).search

    def find(text: bytes, position: int) -> Bounds | None:
        # Even RE2 may read far past the match that it returns, so it is shown one window at a time.
        while position < len(text):
            limit = position + _WINDOW
            found = search(text, position, limit)
            position = limit - REACH if limit < len(text) else limit
            if found and (bounds := found.span())[0] < position:
                return bounds[0], bounds[1]
        return None

    return find


def probe(pattern: bytes, reach: int = REACH) -> Probe:
    match = re.compile(pattern).match
    return lambda text, position: match(text, position, position + reach)


def run(pattern: bytes) -> Callable[[bytes, int], int]:
    """Where a stretch ends. The pattern must match everywhere, if only an empty text."""
    match = re.compile(pattern, re.DOTALL).match
    return lambda text, position: found.end() if (found := match(text, position)) else position


def before(text: bytes, position: int, reach: int = REACH) -> bytes:
    return text[max(position - reach, 0) : position]


line_end = run(rb"[^\r\n]*+")
