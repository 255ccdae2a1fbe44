"""A stored id that is pasted into the search box finds its logs, even if it reads as the search language."""

from contextlib import suppress

from errors.base.access.models import Application
from errors.base.core.correlation import spellings
from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.ingest.rows import ID_LENGTH
from errors.logs.models import ErrorLog
from errors.search.conditions import Condition, Text
from errors.search.query import parse_query


def pasted_id(application: Application, query: str) -> Condition | None:
    """Only for an id that would be misread, such as `user:42`, `-Nx3kLpQ9` or `tg:ivan`."""
    with suppress(Invalid):
        if all(map(_needs_no_look_up, parse_query(query))):
            return None
    value = clean(query.strip(), ID_LENGTH)
    field = _field_holding(application, value)
    return Condition(field, (value,)) if field else None


def is_one_id(application: Application, terms: list[Condition | Text]) -> bool:
    """Whether the search box holds one id and nothing else."""
    match terms:
        case [Condition(field="id" | "correlation_id", negated=False, values=values)]:
            return "*" not in values[0]
        case [Text(negated=False, place="", spelling=spelling)]:
            value = clean(spelling, ID_LENGTH)
            # Three digits are more likely a status or a code.
            is_number = value.isascii() and value.isdigit() and len(value) != 3
            return _field_holding(application, value, *["id"] * is_number) is not None
    return False


def _needs_no_look_up(term: Condition | Text) -> bool:
    """Plain words find an id anyway. Callers choose their ids, and must not take over a code or a state."""
    if isinstance(term, Condition):
        return term.field in ("error_code", "replay_state")
    return not (term.negated or term.place)


def _field_holding(application: Application, value: str, *more_fields: str) -> str | None:
    logs = ErrorLog.objects.filter(application=application)
    wanted = {"correlation_id": spellings(value), **{field: {value} for field in ("user_id", *more_fields)}}
    return next((field for field in wanted if logs.filter(**{f"{field}__in": wanted[field]}).exists()), None)
