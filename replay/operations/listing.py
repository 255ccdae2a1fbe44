"""The filters of the list of operations."""

from collections.abc import Mapping

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from errors.access.models import Application
from errors.core.problems import Invalid
from errors.core.text import is_storable
from errors.registry.codes import canonical_code
from replay.models import Operation, State
from replay.overview import UNSETTLED

FILTERS = ("state", "service_name", "error_code", "held")


def filtered(application: Application, parameters: Mapping[str, str]) -> QuerySet[Operation]:
    """Raises Invalid."""
    if unknown := sorted(parameters.keys() - set(FILTERS)):
        raise Invalid(
            _("Unknown filter: %(name)r. Use: %(known)s.") % {"name": unknown[0], "known": ", ".join(FILTERS)}
        )
    allowed = {"state": State.values, "held": ["true"]}
    for name, value in parameters.items():
        if not value or not is_storable(value) or value not in allowed.get(name, [value]):
            raise Invalid(_("The filter %(name)s has no such value.") % {"name": name})
    rows = Operation.objects.filter(application=application)
    if "error_code" in parameters:
        rows = rows.filter(error_codes__contains=[canonical_code(parameters["error_code"])])
    if "held" in parameters:
        rows = rows.filter(held=True, state__in=UNSETTLED)
    return rows.filter(**{name: parameters[name] for name in ("state", "service_name") if name in parameters})
