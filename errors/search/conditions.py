"""The parts that a filter is made of, whether they came as parameters or were typed in the search box."""

import re
from dataclasses import dataclass

from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.ingest.rows import ID_LENGTH
from errors.logs.models import RecoveryState
from errors.registry.codes import canonical_code
from errors.search.words import Phrase

# These take several values, separated by commas.
LISTS = frozenset({"error_code", "http_status", "domain", "layer", "replay_state", "group", "id"})
# As ingest cuts it.
ENDPOINT_LENGTH = 8192
_BIGINT = range(-(2**63), 2**63)
_NUMBERS = {
    "http_status": range(100, 600),
    "domain": range(10),
    "layer": range(10),
    "group": _BIGINT,
    "id": _BIGINT,
}
_INTEGER = re.compile(r"-?[0-9]{1,19}")


@dataclass(frozen=True)
class Condition:
    """A field has one of these values."""

    field: str
    values: tuple[str, ...]
    negated: bool = False
    # Typed in the search box, where letter case is ignored and an asterisk stands for anything.
    loose: bool = False


@dataclass(frozen=True)
class Text:
    """A log holds this phrase."""

    phrase: Phrase
    # As typed, without quotes.
    spelling: str
    negated: bool = False
    # "message", "payload", or "" for anywhere.
    place: str = ""
    # The folded names that lead to a payload's value, joined by dots. The phrase is then the whole value.
    path: str = ""


def values_of(field: str, text: str) -> tuple[str, ...]:
    """Spelled as ingest stores them. Raises Invalid."""
    if field == "error_code" and "," in text:
        # A stored code may hold a comma, so `series_test` decides whether this is a list.
        return (clean(text),)
    return listed_values(field, text)


def listed_values(field: str, text: str) -> tuple[str, ...]:
    values = [value.strip() for value in text.split(",")] if field in LISTS else [text]
    if not all(value.strip() for value in values):
        raise Invalid(_("A value is missing."))
    return tuple(_value(field, value) for value in values)


def _value(field: str, value: str) -> str:
    if field == "replay_state":
        state = value.lower().replace("-", "_")
        if state not in RecoveryState.values:
            raise Invalid(_("Use one of these: %(known)s.") % {"known": ", ".join(RecoveryState.values)})
        return state
    if allowed := _NUMBERS.get(field):
        if not _INTEGER.fullmatch(value) or int(value) not in allowed:
            bounds = {"least": allowed[0], "most": allowed[-1]}
            ranged = _("Use a number from %(least)s to %(most)s.") % bounds
            raise Invalid(_("Use the number that Errata shows for it.") if allowed is _BIGINT else ranged)
        return str(int(value))
    if field == "endpoint":
        return clean(value, ENDPOINT_LENGTH)
    return clean(canonical_code(value) if field == "error_code" else value, ID_LENGTH)
