"""Lays out a stack trace: the outermost exception, then its causes, each from its innermost frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from django.utils.translation import gettext_lazy as _

from errors.base.core.text import clean
from errors.console.logs import bodies
from errors.logs.traces.blame import blame
from errors.logs.traces.frames import Frame, Owner
from errors.logs.traces.raised import Link, Raised
from errors.logs.traces.reading import read_trace

HEADING_LENGTH = 2000
_LINKS = {
    Link.CAUSE: _("Caused by"),
    Link.CONTEXT: _("Raised while handling"),
    Link.MEMBER: _("Nested exception"),
    Link.SUPPRESSED: _("Suppressed"),
}


class Line(NamedTuple):
    frame: Frame
    source: str
    # The frame that the log is grouped by.
    is_blamed: bool


class Run(NamedTuple):
    """Neighbouring frames that are all libraries', or all the application's."""

    is_library: bool
    lines: list[Line]


class Section(NamedTuple):
    link: str
    heading: bodies.Shown
    runs: list[Run]


@dataclass(frozen=True)
class Trace:
    raw: bodies.Shown
    # Empty when the text has no frame that can be read.
    sections: list[Section]
    # With none of our own to show, nothing is folded.
    has_own_frames: bool = False


def trace_view(text: str) -> Trace | None:
    if not text:
        return None
    raw, outermost = bodies.shown(text, keep_end=True), read_trace(text)
    if outermost is None or not any(raised.frames for raised in _in_order(outermost)):
        return Trace(raw, [])
    found = blame(outermost)
    sections = [
        Section(
            "" if raised is outermost else str(_LINKS[raised.link]),
            bodies.shown(clean("\n".join(raised.heading).strip(), HEADING_LENGTH)),
            _runs(raised, found.frame if found and found.raised is raised else None),
        )
        for raised in _in_order(outermost)
    ]
    return Trace(raw, sections, found is not None)


def _in_order(outermost: Raised) -> Iterator[Raised]:
    pending = [outermost]
    while pending:
        yield (raised := pending.pop())
        pending += reversed(raised.behind)


def _runs(raised: Raised, blamed: Frame | None) -> list[Run]:
    place = next((place for place, (frame, _source) in enumerate(raised.frames) if frame == blamed), None)
    lines = [Line(frame, source, index == place) for index, (frame, source) in enumerate(raised.frames)]
    return [
        Run(is_library, list(run))
        for is_library, run in groupby(lines, lambda line: line.frame.owner == Owner.LIBRARY)
    ]
