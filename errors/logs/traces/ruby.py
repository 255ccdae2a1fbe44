"""Ruby's `full_message`, and a `backtrace` with its lines joined."""

import re
from functools import lru_cache

from errors.logs.traces.frames import Frame, file_frame
from errors.logs.traces.raised import CACHED_LINES, MAX_LINE_LENGTH, Raised

_FRAME = re.compile(r"(?:from )?(.+?):(\d+):in [`']([^']*)'(?:: |$)")
_CLASS = re.compile(r" \(([A-Z][\w:]*)\)$")
# A method written in C is printed with its caller's file and line.
_is_core = re.compile(r"(?:Integer|Float|String|Array|Hash|Kernel|Enumerable|Range|Class|IO|File)[#.]").match


def read_ruby(lines: list[str]) -> Raised:
    raised = outermost = Raised()
    for line in map(str.strip, lines):
        if not (found := _FRAME.match(line[:MAX_LINE_LENGTH])):
            if line and len(raised.frames) < 2:
                raised.heading.append(line)
            continue
        if message := line[found.end() :]:
            if raised.frames:
                raised.behind.append(raised := Raised())
            named = _CLASS.search(message[-MAX_LINE_LENGTH:])
            raised.heading = [f"{named[1]}: {message.removesuffix(named[0])}" if named else message]
        path, number, function = found.groups()
        if raised.frames:
            above = raised.frames[-1][0]
            if (above.path, above.line) == (path, number) and above.function != function:
                raised.frames[-1] = (_frame(path, number, above.function, is_core=True), "")
        raised.frames.append((_frame(path, number, function, is_core=bool(_is_core(function))), ""))
    return outermost


@lru_cache(maxsize=CACHED_LINES)
def _frame(path: str, line: str, function: str, *, is_core: bool) -> Frame:
    frame = file_frame(path, line, function, is_library=is_core)
    # Ruby 3.4 began to print the class too.
    return frame._replace(name=re.split("[#.]", frame.name)[-1])
