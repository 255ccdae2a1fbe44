"""Takes user ids out of the routes of attempts, so that they match their failures and name nobody.

A count names no user. Its path is known to hold one when a log has shown where the route has its user, or
when a segment is an erased user's id.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from django.db import transaction

from errors.base.access.models import Application
from errors.base.core.mentions import PLACEHOLDER, Mentions, possible_ids
from errors.base.core.sql import as_json, run_sql
from errors.ingest.erased import IdKind, erased_times, latest_erasure
from errors.ingest.models import UserRoute
from errors.logs.models import LogSeries
from errors.reporting.metrics.attempts import Count, route_shape, series_id
from errors.reporting.metrics.models import AttemptSeries

BATCH = 2000

# An application's id, a service and a route.
RouteKey = tuple[int, str, str]


def without_users(counts: Sequence[Count]) -> list[Count]:
    routes = _shared_routes({_key(count) for count in counts})
    counts = [_on_route(count, routes.get(_key(count), count.route)) for count in counts]
    last_minute = latest_erasure().timestamp() // 60
    old = {_key(count) for count in counts if count.minute <= last_minute}
    erased = erased_times(IdKind.USER, ((key[0], each) for key in old for each in possible_ids(key[2])))
    for (application_id, user_id), erased_at in erased.items():
        user = Mentions(user_id)
        counts = [
            _on_route(count, user.replace_in_route(count.route))
            if count.application_id == application_id and count.minute * 60 <= erased_at.timestamp()
            else count
            for count in counts
        ]
    return counts


def merge_user_routes() -> bool:
    """Moves the attempts that came before the first log of their route. Returns whether more may wait."""
    services = UserRoute.objects.values("service_name")
    stored = AttemptSeries.objects.filter(service_name__in=services)
    routes = _shared_routes(list(stored.values_list("application_id", "service_name", "route")))
    move_attempts(dict(list(routes.items())[:BATCH]))
    return len(routes) > BATCH


@transaction.atomic
def move_attempts(routes: Mapping[RouteKey, str]) -> None:
    """Adds each series to that of its new route in the same environment, and deletes it."""
    stored = AttemptSeries.objects.filter(route__in={route for _, _, route in routes})
    moves: list[dict[str, Any]] = [
        {
            "old_id": old.pk,
            "new_id": series_id(old.application_id, old.service_name, route, old.environment),
            "route": route_shape(route),
        }
        for old in stored
        if (route := routes.get(_key(old)))
    ]
    if moves:
        # In id order, as ingest locks them. The roll-ups are read only afterwards, so none is missed.
        both = AttemptSeries.objects.filter(
            pk__in=[move[side] for move in moves for side in ("old_id", "new_id")]
        )
        list(both.select_for_update().order_by("pk").values_list("pk"))
        run_sql(__package__, "move_attempts", {"moves": as_json(moves)})


def _shared_routes(keys: Collection[RouteKey]) -> dict[RouteKey, str]:
    """Maps each route that has a user's id in it to the route without the id."""
    known: dict[tuple[int, str], set[tuple[str, int]]] = defaultdict(set)
    for each in UserRoute.objects.filter(service_name__in={service for _, service, _ in keys}):
        known[each.application_id, each.service_name].add((route_shape(each.route), each.segment))
    routes = {
        key: route for key in keys if key[:2] in known and (route := _shared_route(key[2], known[key[:2]]))
    }
    # A path that fails under its own name, as /users/search beside /users/{id}, keeps its attempts.
    failing = LogSeries.objects.filter(route__in={route for _, _, route in routes})
    for key in failing.values_list("application_id", "service_name", "route") if routes else ():
        routes.pop(key, None)
    return routes


def _shared_route(route: str, known: Collection[tuple[str, int]]) -> str:
    segments = route.split("/")
    for index, segment in enumerate(segments):
        shared = "/".join([*segments[:index], PLACEHOLDER, *segments[index + 1 :]])
        if shared != route and (shared, index) in known and Mentions(segment).found_in(route, own=True):
            return shared
    return ""


def _key(count: Count | AttemptSeries) -> RouteKey:
    return count.application_id, count.service_name, count.route


def _on_route(count: Count, route: str) -> Count:
    moved = series_id(count.application_id, count.service_name, route, count.environment)
    return count._replace(route=route, series_id=moved)


def count_attempt_routes(application: Application, user: Mentions) -> int:
    return len(_routes_without(application, user))


def erase_attempt_routes(application: Application, user: Mentions) -> None:
    """Moves attempts on paths that name the user to the route without the id. No count is lost."""
    learned = UserRoute.objects.filter(user.may_be_in("route"), application=application)
    learned.filter(pk__in=[each.pk for each in learned if user.found_in(each.route)]).delete()
    move_attempts(_routes_without(application, user))


def _routes_without(application: Application, user: Mentions) -> dict[RouteKey, str]:
    series = AttemptSeries.objects.filter(user.may_be_in("route"), application=application)
    keys = series.values_list("application_id", "service_name", "route")
    return {key: route for key in keys if (route := user.replace_in_route(key[2])) != key[2]}
