"""Resolves conditions on a log's code, service, route and the like against the small table of series."""

import re
from collections.abc import Sequence

from django.db.models import Q, QuerySet

from errors.base.access.models import Application
from errors.base.core.problems import Invalid
from errors.logs.models import LogSeries
from errors.logs.routes import path_of, route_of, without_prefix
from errors.registry.taxonomy import Taxonomy
from errors.search.conditions import Condition, listed_values

_COLUMNS = ("error_code", "service_name", "exception_class", "environment", "release", "screen")
_NUMBERS = ("http_status", "group")
FIELDS = frozenset({*_COLUMNS, *_NUMBERS, "domain", "layer"})

# {id}, <int:id> or :id.
_PLACEHOLDER = re.compile(r"[{<]|^:")


def any_of(column: str, values: Sequence[str], *, loose: bool) -> Q:
    if not loose:
        return Q(**{f"{column}__in": values})
    choices = "|".join(".*".join(map(re.escape, re.split(r"\*+", value))) for value in values)
    return Q(**{f"{column}__iregex": f"^({choices})$"})


def series_of(application: Application) -> QuerySet[LogSeries]:
    return LogSeries.objects.filter(application=application)


def series_test(application: Application, condition: Condition) -> Q:
    """For a condition on one of FIELDS, before any negation."""
    field, values = condition.field, condition.values
    if field == "group":
        return Q(group__in=values) | Q(origin__in=values)
    if field in _NUMBERS:
        return Q(**{f"{field}__in": values})
    if field in ("domain", "layer"):
        digit_of = getattr(Taxonomy.of(application), field)
        codes = series_of(application).values_list("error_code", flat=True).distinct()
        return Q(error_code__in=[code for code in codes if str(digit_of(code)) in values])
    if field == "exception_class" and condition.loose:
        values = (*values, *(f"*.{value}" for value in values))
    if field == "error_code" and "," in values[0]:
        values = _codes(application, values[0])
    if field == "error_code" and condition.loose:
        values = (*values, *(f"ERR-{value}" for value in values if value[0].isdigit()))
    return any_of(field, values, loose=condition.loose)


def endpoint_tests(application: Application, condition: Condition) -> tuple[Q, Q | None, Q]:
    """An endpoint is a route or a logged path. A filter that spells a route exactly, as facets do, means it.

    Gives the series with that route, the other series whose route the path may have, and a test of the path.
    """
    [value], prefix = condition.values, application.path_prefix
    if not condition.loose and _is_stored(application, route=value):
        return Q(route=value), None, Q()
    path = without_prefix(path_of(value), prefix)
    named = any_of("route", [value] if "?" in value else [value, path], loose=condition.loose)
    if "*" in value or any(map(_PLACEHOLDER.search, path.split("/"))):
        return named, None, Q()
    routes = series_of(application).exclude(named).values_list("route", flat=True).distinct()
    possible = [route for route in routes if route == route_of(path, prefix=prefix) or _may_have(route, path)]
    query = re.escape(value[value.index("?") :]) if "?" in value else r"([?#].*)?"
    logged = Q(
        endpoint__regex=rf"^([a-zA-Z0-9+.-]+://[^/]*)?({re.escape(prefix)})?{re.escape(path)}/?{query}$"
    )
    return named, Q(route__in=possible) if possible else None, logged


def _codes(application: Application, text: str) -> tuple[str, ...]:
    """A list, unless one stored code has all of this text."""
    try:
        return (text,) if _is_stored(application, error_code=text) else listed_values("error_code", text)
    except Invalid as mistake:
        raise Invalid(f"error_code: {mistake}") from None


def _is_stored(application: Application, **values: str) -> bool:
    return series_of(application).filter(**values).exists()


def _may_have(route: str, path: str) -> bool:
    """A service may report a route with placeholders of its own, or just the name of a handler."""
    if "/" not in route:
        return bool(route)
    wanted, given = route.strip("/").split("/"), path.strip("/").split("/")
    if "path" in route and _PLACEHOLDER.search(wanted[-1]):
        return True
    pairs = zip(reversed(wanted), reversed(given), strict=False)
    return len(wanted) <= len(given) and all(own == other or _PLACEHOLDER.search(own) for own, other in pairs)
