"""Tells a trace's layout by its first frame, and reads it."""

import re
from collections.abc import Callable

from errors.logs.traces.at_lines import read_at_lines
from errors.logs.traces.go import read_go
from errors.logs.traces.php import read_php
from errors.logs.traces.python import read_python
from errors.logs.traces.raised import Raised
from errors.logs.traces.ruby import read_ruby

# Of a longer trace, the beginning and the end are read. One of them has the innermost frames.
MAX_TRACE_LENGTH = 200_000

_FIRST_FRAME = re.compile(
    r"""\n [ \t|]*+ (?:
        (?P<python> File\ "[^"\n]*+",\ line\  )
        | (?P<at> (?:at|\N{CYRILLIC SMALL LETTER VE})\ [^\n(:]*+[(:] )
        | (?P<php> \#0\ [^\n(:{]*+[(:{] )
        | (?P<go> (?<=[ \t]) (?:\w:)?[^\n:]++(?<=\.go):\d )
        | (?P<ruby> (?:from\ )?(?:\w:|<internal:)?[^\n:]++:\d++:in\ [`'] )
    )""",
    re.VERBOSE,
)
_READERS: dict[str | None, Callable[[list[str]], Raised]] = {
    "python": read_python,
    "at": read_at_lines,
    "php": read_php,
    "go": read_go,
    "ruby": read_ruby,
}


def read_trace(text: str) -> Raised | None:
    """The outermost exception. None when the text has no frame."""
    if len(text) > MAX_TRACE_LENGTH:
        text = f"{text[: MAX_TRACE_LENGTH // 2]}\n{text[-MAX_TRACE_LENGTH // 2 :]}"
    found = _FIRST_FRAME.search(f"\n{text}")
    return _READERS[found.lastgroup](text.splitlines()) if found else None
