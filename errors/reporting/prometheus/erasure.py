"""A series whose label names the user ends. Its counts go on under the route without the id."""

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.reporting.prometheus.models import ExportedSeries


def count_labels(application: Application, user: Mentions) -> int:
    return len(_labelled(application, user))


def erase_labels(application: Application, user: Mentions) -> None:
    ExportedSeries.objects.filter(pk__in=_labelled(application, user)).delete()


def _labelled(application: Application, user: Mentions) -> list[int]:
    series = ExportedSeries.objects.filter(user.may_be_in("endpoint"), application=application)
    return [pk for pk, endpoint in series.values_list("pk", "endpoint") if user.found_in(endpoint)]
