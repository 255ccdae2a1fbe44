"""Go's panics, `debug.Stack`, and the errors and loggers that print frames as they do."""

import re
from functools import lru_cache

from errors.logs.traces.frames import Frame, file_frame
from errors.logs.traces.raised import CACHED_LINES, MAX_LINE_LENGTH, Link, Raised

_PLACE = re.compile(r"\s+(.+\.(?:go|s)):(\d+)(?: .*)?")
_ARGUMENTS = re.compile(r"\([^()]*\)$| in goroutine \d+$|^created by ")
_TYPE_ARGUMENTS = re.compile(r"\[[^\]]*\]|-fm$|-range\d+")
_CLOSURE = re.compile(r"(?:\.(?:func|gowrap|deferwrap)?\d{1,9}){1,6}$")
_is_standard = re.compile(
    r"(?:runtime|internal|net|database|encoding|reflect|sync|testing|os|io|bufio|bytes|strings|strconv|sort"
    r"|slices|maps|fmt|errors|context|crypto|time|math|regexp|text|html|log|compress|syscall|container)[./]"
).match
_is_goroutine = re.compile(r"goroutine \d+ .*:$").match


def read_go(lines: list[str]) -> Raised:
    """A wrapped error prints the innermost one first."""
    raised = Raised()
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if _is_goroutine(line):
            # The others did not fail.
            if raised.frames:
                break
        elif line[:1] in "\t ":
            continue
        elif frame := _frame(_ARGUMENTS.sub("", line[:MAX_LINE_LENGTH]), following[:MAX_LINE_LENGTH]):
            # What lies above a panic only recovered from it.
            if frame.function in ("panic", "runtime.gopanic"):
                raised.frames.clear()
            raised.frames.append((frame, ""))
        elif not raised.frames:
            raised.heading.append(line)
        elif not line.startswith(("exit status", "...")):
            raised = Raised(Link.CAUSE, [line], behind=[raised])
    return raised


@lru_cache(maxsize=CACHED_LINES)
def _frame(function: str, place: str) -> Frame | None:
    if not (found := _PLACE.fullmatch(place)):
        return None
    path, package = found[1], function.partition(".")[0]
    # A module may be called as a standard package is, but its files are not under Go's own `src`.
    is_standard = package in ("panic", "runtime") or (
        _is_standard(function) and (path.startswith(f"{package}/") or f"/src/{package}/" in path)
    )
    plain, closures = _CLOSURE.subn("", _TYPE_ARGUMENTS.sub("", function))
    # A closure that was inlined has its callers' names before its own.
    *receiver, name = plain.rpartition("/")[2].split(".")[1:] or [plain]
    if receiver and (not closures or receiver[-1].startswith("(")):
        name = f"{receiver[-1].strip('(*)')}.{name}"
    return file_frame(path, found[2], name, is_library=bool(is_standard))._replace(function=function)
