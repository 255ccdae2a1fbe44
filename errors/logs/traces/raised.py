"""One exception of a trace, with those behind it."""

import re
from dataclasses import dataclass, field
from enum import StrEnum

from errors.logs.traces.frames import Frame

# A longer line is no frame. That bounds the work on each, and what the readers' caches hold.
MAX_LINE_LENGTH = 600
CACHED_LINES = 8192

_HEADING = re.compile(
    r"""(?:Exception\ in\ thread\ "[^"]*"\ |Unhandled\ [eE]xception[.:]\ |(?:.*?:\ +)??Uncaught\ )?
    ([\w$]++(?:(?:[.\\+`]|::|\.<locals>\.)[\w$]++)*+) (?:\ \[\w+\]|\ \(\w+\))? (?:[:;]\s*|$)""",
    re.VERBOSE,
)
# Alerts and viewers are shown a class, so the first word of a message must not pass for one.
_is_class = re.compile(r"(?:^|[.:\\+$])_*[A-Z][A-Z\d]*[a-z]|(?i:error|exception|timeout)$").search


class Link(StrEnum):
    """What an exception is to the one that holds it."""

    CAUSE = "cause"
    # It was being handled when the other was raised.
    CONTEXT = "context"
    MEMBER = "member"
    SUPPRESSED = "suppressed"


@dataclass(slots=True)
class Raised:
    link: Link = Link.CAUSE
    # The lines that give its class and message.
    heading: list[str] = field(default_factory=list)
    # Innermost first, each with its line of source where the trace has that.
    frames: list[tuple[Frame, str]] = field(default_factory=list)
    behind: list["Raised"] = field(default_factory=list)

    def add(self, link: Link, heading: str) -> "Raised":
        self.behind.append(other := Raised(link, [heading]))
        return other

    def class_and_message(self) -> tuple[str, str]:
        first = self.heading[0][:MAX_LINE_LENGTH].strip() if self.heading else ""
        name, message = split_heading(first)
        return (name, message) if _is_class(name) else ("", first)


def split_heading(line: str) -> tuple[str, str]:
    """The class, if the line begins with one, and the message."""
    line = line.strip()
    found = _HEADING.match(line[:MAX_LINE_LENGTH])
    return (found[1], line[found.end() :]) if found else ("", line)
