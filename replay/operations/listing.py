"""The filters of the list of operations."""

import re
from collections.abc import Mapping

from django.db.models import Q, QuerySet, Sum
from django.utils.translation import gettext as _

from errors.base.access.models import Application
from errors.base.core.problems import Invalid
from errors.base.core.text import is_storable
from errors.logs.models import LogSeries
from errors.registry.codes import canonical_code
from replay.models import Item, Operation, State
from replay.models.operations import UNSETTLED

FEW_LOGS = 20_000
FILTERS = ("state", "service_name", "environment", "error_code", "job_id")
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
        if not value or not is_storable(value) or not _is_known(name, value):
            raise Invalid(_("The filter %(name)s has no such value.") % {"name": name})
    rows = Operation.objects.filter(application=application)
    series = LogSeries.objects.filter(application=application)
    if "error_code" in parameters:
        code = canonical_code(parameters["error_code"])
        rows, series = rows.filter(error_codes__contains=[code]), series.filter(error_code=code)
    for name in parameters.keys() & {"service_name", "environment"}:
        same = Q(**{f"{name}__iexact" if name == "environment" else name: parameters[name]})
        rows, series = rows.filter(same), series.filter(same)
    if "job_id" in parameters:
        rows = rows.filter(id__in=Item.objects.filter(job_id=parameters["job_id"]).values("operation_id"))
    elif parameters.keys() - {"state"}:
        # The planner takes no code for rare, and would read every operation, newest first, to find these few.
        logs = series.aggregate(logs=Sum("logs", default=0))["logs"]
        if logs <= FEW_LOGS:
            rows = Operation.objects.filter(id__any=list(rows.values_list("id", flat=True)) if logs else [])
    return rows.filter(STATES[parameters["state"]]) if "state" in parameters else rows


def _is_known(name: str, value: str) -> bool:
    if name == "job_id":
        return bool(re.fullmatch("[0-9]{1,18}", value))
    return name != "state" or value in STATES
