"""Finds where a trace broke: the root cause, and the innermost frame of the application's own."""

import re
from collections import Counter
from typing import NamedTuple

from errors.logs.traces.frames import Frame, Owner
from errors.logs.traces.raised import Link, Raised

MAX_CAUSES = 50

_is_overflow = re.compile(r"RecursionError|StackOverflow|SystemStackError|Maximum call stack").search
# Python prints no class, and one file often has these in several.
_is_common_method = re.compile(
    r"get|post|put|patch|delete|list|create|retrieve|update|destroy|save|clean|validate|run|handle|process"
    r"|execute|dispatch|form_valid|get_queryset|get_object|perform_\w+|to_representation|__\w+__|"
).fullmatch


class Blame(NamedTuple):
    root: Raised
    # The root cause or the wrapper of it that has the frame.
    raised: Raised
    frame: Frame
    # What tells the frame from others of the same name in its file.
    source: str

    @property
    def label(self) -> str:
        module, name = self.frame.module, self.frame.name
        return f"{module} in {name}" if module and name else module or name

    @property
    def is_vague(self) -> bool:
        """Whether many bugs may share the frame: a helper's, or that of a function with no name."""
        return self.frame.owner == Owner.HELPER or not (self.frame.name or self.source)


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
    return Blame(
        root, raised, frame, source if frame.path.endswith(".py") and _is_common_method(frame.name) else ""
    )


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
