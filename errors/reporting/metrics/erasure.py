"""Attempts on a path that names the user go to its route without the id. No count is lost."""

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.ingest.models import UserRoute
from errors.reporting.metrics.models import AttemptSeries
from errors.reporting.metrics.user_routes import RouteKey, move_attempts


def count_attempt_routes(application: Application, user: Mentions) -> int:
    return len(_new_routes(application, user))


def erase_attempt_routes(application: Application, user: Mentions) -> None:
    learned = UserRoute.objects.filter(user.may_be_in("route"), application=application)
    learned.filter(pk__in=[each.pk for each in learned if user.found_in(each.route)]).delete()
    move_attempts(_new_routes(application, user))


def _new_routes(application: Application, user: Mentions) -> dict[RouteKey, str]:
    series = AttemptSeries.objects.filter(user.may_be_in("route"), application=application)
    keys = series.values_list("application_id", "service_name", "route")
    return {key: route for key in keys if (route := user.replace_in_route(key[2])) != key[2]}
