"""A target's own signs of failure in a 2xx answer."""

import json
import re
from dataclasses import dataclass
from typing import Any, Protocol

from replay.transport.exceptions import InvalidSettingError, gettext_noop

_COMPARISON = re.compile(r"(/.*?)\s*(!?=)\s*(.+)")
_CONTAINS = "contains "


class FailureRule(Protocol):
    def matches(self, content: bytes, document: Any) -> bool:
        """`document` is the parsed content, or None if that is not JSON."""


@dataclass(frozen=True, slots=True)
class _Contains:
    text: bytes

    def matches(self, content: bytes, document: Any) -> bool:
        return self.text in content


@dataclass(frozen=True, slots=True)
class _Comparison:
    path: tuple[str, ...]
    equal: bool
    value: Any

    def matches(self, content: bytes, document: Any) -> bool:
        """Never for an answer without the member, since a service's routes answer in different shapes."""
        found = document
        for step in self.path:
            if isinstance(found, dict) and step in found:
                found = found[step]
            elif isinstance(found, list) and step.isdecimal() and int(step) < len(found):
                found = found[int(step)]
            else:
                return False
        # Python takes False for 0.
        same = found == self.value and isinstance(found, bool) == isinstance(self.value, bool)
        return bool(same == self.equal)


def parse_failure_rule(text: str) -> FailureRule:
    """Reads `/json/pointer = VALUE`, the same with `!=`, or `contains TEXT`. Raises InvalidSettingError."""
    text = text.strip()
    if text.startswith(_CONTAINS):
        return _Contains(text.removeprefix(_CONTAINS).strip().encode())
    comparison = _COMPARISON.fullmatch(text)
    try:
        if comparison:
            pointer, operator, value = comparison.groups()
            path = tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
            return _Comparison(path, operator == "=", json.loads(value))
    except ValueError:
        pass
    raise InvalidSettingError(
        "failure_rules",
        gettext_noop(
            'Write a rule as /ok = false, /status != "done" or contains <Fault>. Text to '
            "compare goes in quotes."
        ),
    )
