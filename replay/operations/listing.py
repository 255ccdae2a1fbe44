"""The filters of the list of operations."""

from collections.abc import Mapping

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from errors.access.models import Application
from errors.core.problems import Invalid
from errors.core.text import is_storable
from errors.registry.codes import canonical_code
from replay.models import Operation, State
from replay.overview import UNSETTLED

FILTERS = ("state", "service_name", "error_code")
# Two wider ones come first: all that wait to be sent, and the unsettled ones whose logs have expired.
STATES = {
    "unrecovered": Q(state__in=[state for state in UNSETTLED if state != State.IN_DOUBT]),
    "held": Q(held=True, state__in=UNSETTLED),
    **{state: Q(state=state) for state in State.values},
}


def filtered(application: Application, parameters: Mapping[str, str]) -> QuerySet[Operation]:
    """Raises Invalid."""
    if unknown := sorted(parameters.keys() - set(FILTERS)):
        raise Invalid(
            _("Unknown filter: %(name)r. Use: %(known)s.") % {"name": unknown[0], "known": ", ".join(FILTERS)}
        )
    for name, value in parameters.items():
        if not value or not is_storable(value) or (name == "state" and value not in STATES):
            raise Invalid(_("The filter %(name)s has no such value.") % {"name": name})
    rows = Operation.objects.filter(application=application)
    if "error_code" in parameters:
        rows = rows.filter(error_codes__contains=[canonical_code(parameters["error_code"])])
    if "service_name" in parameters:
        rows = rows.filter(service_name=parameters["service_name"])
    return rows.filter(STATES[parameters["state"]]) if "state" in parameters else rows
