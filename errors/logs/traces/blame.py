"""Finds where a trace broke: the root cause, and the innermost frame of the application's own."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from errors.logs.traces.frames import Frame, Owner
from errors.logs.traces.raised import MAX_LINE_LENGTH, Link, Raised
from errors.logs.traces.reading import read_trace

MAX_CAUSES = 50
CACHED_TRACES, MAX_CACHED_LENGTH = 1024, 32_000

_is_overflow = re.compile(r"RecursionError|StackOverflow|SystemStackError|RangeError").search
# Python prints no class, and one file often has these in several.
_is_common_method = re.compile(
    r"get|post|put|patch|delete|list|create|retrieve|update|destroy|save|clean|validate|run|handle|process"
    r"|execute|dispatch|form_valid|get_queryset|get_object|perform_\w+|to_representation|__\w+__|"
).fullmatch


class Blame(NamedTuple):
    # The root cause or the wrapper of it that has the frame.
    raised: Raised
    frame: Frame
    # What tells the frame from others of the same name in its file.
    source: str
    root: Raised

    @property
    def label(self) -> str:
        module, name = self.frame.module, self.frame.name
        return f"{module} in {name}" if module and name else module or name


class Verdict(NamedTuple):
    """What grouping needs of a Blame."""

    label: str
    source: str
    # Whether many bugs may share the frame: a helper's, or that of a function with no name.
    is_vague: bool
    is_wrapped: bool
    root_class: str
    root_message: str


def blame_in(trace: str, message: str) -> Verdict | None:
    """A bug prints much the same trace each time, but for its message. So that is read only once."""
    said = message[:MAX_LINE_LENGTH].partition("\n")[0].rpartition(": ")[2]
    # One word may be the class that a wrapper names.
    shape = trace.replace(f": {said}", ": \0") if " " in said or said.startswith("'") else trace
    found = (_remembered if len(shape) <= MAX_CACHED_LENGTH else _verdict)(shape)
    if found is None or "\0" not in found.label + found.source + found.root_message:
        return found
    # The message quotes a frame.
    if "\0" in found.label:
        return _verdict(trace)
    source, root_message = found.source.replace("\0", said), found.root_message.replace("\0", said)
    return Verdict(found.label, source, found.is_vague, found.is_wrapped, found.root_class, root_message)


def _verdict(trace: str) -> Verdict | None:
    if not ((outermost := read_trace(trace)) and (found := blame(outermost))):
        return None
    frame, source = found.frame, found.source[:MAX_LINE_LENGTH]
    is_vague = frame.owner is Owner.HELPER or not (frame.name or source)
    # Go's errors have no class, whatever their text looks like.
    root = ("", "") if frame.path.endswith(".go") else found.root.class_and_message()
    return Verdict(found.label, source, is_vague, found.root is not outermost, *root)


_remembered = lru_cache(maxsize=CACHED_TRACES)(_verdict)


def blame(outermost: Raised) -> Blame | None:
    """None when every frame is a library's."""
    for owner in (Owner.APPLICATION, Owner.HELPER):
        if isinstance(found := _search(outermost, owner, MAX_CAUSES), Blame):
            return found
    return None


def _search(raised: Raised, owner: Owner, depth: int) -> Blame | Raised:
    """Just the root cause when neither it nor its wrappers have a frame of this owner."""
    root = raised
    if raised.behind and depth:
        causes = [_search(each, owner, depth - 1) for each in raised.behind if _is_wrapped(each, raised)]
        # The members of a group come in the order in which they happened to fail.
        if blamed := [each for each in causes if isinstance(each, Blame)]:
            return min(blamed, key=lambda each: (each.label, each.root.class_and_message()[0]))
        roots = [each for each in causes if isinstance(each, Raised)]
        root = min(roots, key=lambda each: each.class_and_message()[0], default=raised)
    own = [each for each in raised.frames if each[0].owner is owner]
    if not own:
        return root
    frame, source = _repeated(own) if raised.heading and _is_overflow(raised.heading[0][:80]) else own[0]
    if not frame.name:
        frame, source = next((each for each in own if each[0].name and each[0].path == frame.path), own[0])
    is_ambiguous = frame.path.endswith(".py") and _is_common_method(frame.name)
    return Blame(raised, frame, source if is_ambiguous else "", root)


def _is_wrapped(inner: Raised, outer: Raised) -> bool:
    """A handler that raises has wrapped what it caught. One that fails has a bug of its own."""
    if inner.link != Link.CONTEXT:
        return inner.link != Link.SUPPRESSED
    was_raised = any(source.startswith("raise ") for _, source in outer.frames[:1])
    return was_raised and any(frame.owner != Owner.LIBRARY for frame, _ in inner.frames)


def _repeated(frames: list[tuple[Frame, str]]) -> tuple[Frame, str]:
    """A stack overflows at any point of its cycle."""
    times = Counter((frame.module, frame.name) for frame, _ in frames)
    cycle = [each for each in frames if times[each[0].module, each[0].name] > 1]
    return min(cycle, key=lambda each: (each[0].module, each[0].name, each[1]), default=frames[0])
