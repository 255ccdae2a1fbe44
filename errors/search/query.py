"""Reads what was typed in the search box."""

import re
from difflib import get_close_matches

from django.utils.translation import gettext as _

from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.search.conditions import Condition, Text, values_of
from errors.search.words import Phrase, fold

MAX_LENGTH = 2000
MAX_TERMS = 50

_SHORT_NAMES = {
    "code": "error_code",
    "service": "service_name",
    "endpoint": "endpoint",
    "route": "endpoint",
    "user": "user_id",
    "correlation": "correlation_id",
    "is": "replay_state",
    "status": "http_status",
    "exception": "exception_class",
    "env": "environment",
    **{name: name for name in ("release", "screen", "domain", "layer", "group", "id")},
}
FIELDS = _SHORT_NAMES | {name: name for name in _SHORT_NAMES.values()}
PLACES = ("message", "payload")

_TERM = re.compile(
    r"""(?P<minus>-(?=[^\s-])(?![0-9][0-9.,]*+[^\w\s]*+(?!\S)))?  # Not the sign in [Errno -2].
    (?:(?P<name>[A-Za-z_]+)(?:\.(?P<path>[^\s:"]+))?:)?
    (?:["“«](?P<quoted>(?:\\.|[^"”»\\])*+)(?P<closed>["”»])?|(?P<bare>\S*))""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPED = re.compile(r'\\(["”»\\])')
_NEXT = re.compile(r"\S")
_INDEXES = re.compile(r"\[[0-9*]*\]")
_CODE = re.compile(r"ERR[-_]?[0-9]{3}", re.IGNORECASE)


def parse_query(query: str) -> list[Condition | Text]:
    """Raises Invalid, with the `position` and `length` of the mistake."""
    if len(query) > MAX_LENGTH:
        raise Invalid(_("A search may have %(most)s characters at most.") % {"most": MAX_LENGTH})
    query = clean(query)
    terms: list[Condition | Text] = []
    position = 0
    while (start := _NEXT.search(query, position)) and (typed := _TERM.match(query, start.start())):
        try:
            if len(terms) == MAX_TERMS:
                raise Invalid(_("A search may have %(most)s terms at most.") % {"most": MAX_TERMS})
            terms.append(_term(typed))
        except Invalid as mistake:
            where = f"{clean(typed[0], 60)} — {mistake}"
            raise Invalid(where, position=typed.start(), length=len(typed[0])) from None
        position = typed.end()
    return terms


def _term(typed: re.Match[str]) -> Condition | Text:
    negated, quoted = bool(typed["minus"]), typed["quoted"] is not None
    if quoted and not typed["closed"]:
        raise Invalid(_("The quotation mark is not closed."))
    value = _ESCAPED.sub(r"\1", typed["quoted"]).strip() if quoted else typed["bare"]
    name = (typed["name"] or "").lower()
    if name == "payload" and typed["path"]:
        _require(value)
        phrase = Phrase(fold(value)) if quoted else Phrase.starred(value)
        return Text(phrase, value, negated, name, fold(_INDEXES.sub("", typed["path"])))
    if name in FIELDS and not typed["path"]:
        _require(value)
        return Condition(FIELDS[name], values_of(FIELDS[name], value), negated, loose=not quoted)
    if name in PLACES and not typed["path"]:
        _require(value)
    elif name:
        _refuse_unknown_field(typed, value)
        name, value = "", typed[0].removeprefix("-")
    if not (name or quoted):
        if _CODE.fullmatch(value):
            return Condition("error_code", values_of("error_code", value), negated)
        if re.fullmatch("#[0-9]{1,18}", value):
            return Condition("id", values_of("id", value[1:]), negated)
    return _text(value, quoted=quoted, negated=negated, place=name)


def _text(value: str, *, quoted: bool, negated: bool, place: str) -> Text:
    if not quoted and value in ("OR", "AND", "NOT"):
        raise Invalid(
            _("Every term must match. Put a minus before a term to exclude it, or use commas: code:702,924.")
        )
    if not quoted and "*" in value.strip("*"):
        raise Invalid(
            _("An asterisk may only begin or end a word. Put the text in quotes to find an asterisk.")
        )
    phrase = Phrase(fold(value)) if quoted else Phrase.loose(value)
    if not phrase.text.strip():
        raise Invalid(_("There is nothing to look for here."))
    return Text(phrase, value, negated, place)


def _require(value: str) -> None:
    if not value:
        raise Invalid(_("Write the value right after the colon, or put the text in quotes."))


def _refuse_unknown_field(typed: re.Match[str], value: str) -> None:
    """Pasted text has colons too: `https://…`, `DataError:`, `req:7f3a`. Those are searched as they stand."""
    name, known = typed["name"], [*_SHORT_NAMES, *PLACES]
    if not value or value[0] in "/:" or name.lower() in FIELDS:
        return
    if close := get_close_matches(name.lower(), [*FIELDS, *PLACES], n=1, cutoff=0.75):
        raise Invalid(_("There is no such field. Did you mean “%(name)s”?") % {"name": close[0]})
    if name.islower() and not typed["path"] and not any(letter.isdigit() for letter in value):
        advice = _("There is no such field. Put the text in quotes, or use one of these: %(known)s.")
        raise Invalid(advice % {"known": ", ".join(known)})


def literal_query(text: str) -> str:
    """The search that finds exactly this text."""
    return '"{}"'.format(re.sub(r'["”»\\]', r"\\\g<0>", text.strip()))
