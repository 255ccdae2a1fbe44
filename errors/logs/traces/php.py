"""PHP's exceptions, as it prints them and as Monolog does."""

import re
from functools import lru_cache

from errors.logs.traces.frames import Frame, file_frame, is_library_class
from errors.logs.traces.raised import CACHED_LINES, MAX_LINE_LENGTH, Link, Raised

_CALL = re.compile(r"#\d+ (?:(\{main\})|(?:\[internal function\]|(.+?)\((\d+)\)): ([^(]+))")
_THROWN_AT = re.compile(r" (?:in|at) (\S+):(\d+)\)?$")
_MONOLOG = re.compile(r"\[object\] \(([^(]+)\(code: [^)]*\)")


def read_php(lines: list[str]) -> Raised:
    """Each line names a function and the place that called it. So its own place is on the line before."""
    raised = outermost = Raised()
    place: tuple[str, str] | None = None
    for line in map(str.strip, lines):
        if call := _CALL.match(line[:MAX_LINE_LENGTH]):
            function, caller = call[1] or call[4], (call[2] or "[internal function]", call[3] or "")
            raised.frames.append((_frame(function, place, is_built_in=place == caller), ""))
            place = caller
            continue
        if line.startswith("Next "):
            raised = outermost = Raised(Link.CAUSE, behind=[outermost])
        elif line.startswith("[previous exception]"):
            raised.behind.append(raised := Raised())
        if raised.frames or line in ("", "Stack trace:", "[stacktrace]"):
            continue
        if thrown := _THROWN_AT.search(line[-MAX_LINE_LENGTH:]):
            place, line = (thrown[1], thrown[2]), line.removesuffix(thrown[0])
        if logged := _MONOLOG.search(line[:MAX_LINE_LENGTH]):
            line = logged[1].replace("\\\\", "\\") + line[logged.end() :]
        raised.heading.append(line.removeprefix("Next "))
    return outermost


@lru_cache(maxsize=CACHED_LINES)
def _frame(function: str, place: tuple[str, str] | None, *, is_built_in: bool) -> Frame:
    """`getTraceAsString` gives no place for the first frame. Only its namespace says whose it is."""
    function = function.replace("\\\\", "\\")
    if place is None:
        is_built_in = "\\" not in function or is_library_class(function)
    frame = file_frame(*place or ("", ""), function, is_library=is_built_in)
    # With or without its place, a method is the same frame.
    return frame._replace(module="") if "\\" in frame.name else frame
