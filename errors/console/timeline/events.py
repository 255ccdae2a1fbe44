"""One line of a timeline: a server log, a mobile log or a replay attempt."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from errors.base.core.extensions import ExtensionPoint
from errors.logs.models import ErrorLog


@dataclass(frozen=True, kw_only=True)
class Event:
    # client, server or replay
    kind: str
    id: int
    timestamp: datetime
    correlation_id: str
    # Its further members in the API.
    members: dict[str, Any]

    # The rest is for the page.
    heading: str
    # A badge's text and tone.
    verdict: tuple[str, str]
    text: str = ""
    facts: list[str] = field(default_factory=list)
    evidence: list[str] = field(default_factory=list)
    # The URL name and the argument of the page that says more.
    page: tuple[str, int]
    # Why its clock cannot be trusted, or empty.
    clock_warning: str = ""


# Each gives at most that many events about these logs.
MORE_EVENTS: ExtensionPoint[Callable[[Sequence[ErrorLog], int], list[Event]]] = ExtensionPoint("timeline")
