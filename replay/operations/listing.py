"""The filters of operations. The admin's lists, the API and a job's selection all use them."""

from collections.abc import Mapping
from typing import Any

from django.core.validators import RegexValidator
from django.db.models import Q, QuerySet, Sum
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django_filters import CharFilter, ChoiceFilter, FilterSet

from errors.base.access.models import Application
from errors.base.core.problems import Invalid
from errors.base.core.text import is_storable
from errors.logs.models import LogSeries
from errors.registry.codes import canonical_code
from replay.models import Item, Operation, State
from replay.models.operations import UNSETTLED

FEW_LOGS = 20_000
# Two filters are wider than a state: all that wait to be sent, and the unsettled whose logs have expired.
STATES = {
    "unrecovered": Q(state__in=[state for state in UNSETTLED if state != State.IN_DOUBT]),
    "held": Q(held=True, state__in=UNSETTLED),
    **{state: Q(state=state) for state in State.values},
}
STATE_LABELS = {
    "unrecovered": pgettext_lazy("operation", "Unrecovered"),
    "held": pgettext_lazy("operation", "Held"),
    **dict(State.choices),
}


class OperationFilter(FilterSet):
    """No value is stripped: one of only spaces would become no filter, and select everything."""

    state = ChoiceFilter(label=_("State"), choices=list(STATE_LABELS.items()), empty_label=_("Any state"))
    service_name = CharFilter(label=_("Service"), strip=False)
    environment = CharFilter(label=_("Environment"), strip=False)
    error_code = CharFilter(label=_("Code"), strip=False)
    job_id = CharFilter(
        label=_("Job"),
        strip=False,
        validators=[RegexValidator(r"\A[0-9]{1,18}\Z")],
        help_text="Only those that this job lists.",
    )

    def __init__(self, *arguments: Any, application: Application | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.application = (
            application or (getattr(self.request, "actor", None) or self.request.auth).application
        )

    def filter_queryset(self, queryset: QuerySet[Operation]) -> QuerySet[Operation]:
        chosen = {name: value for name, value in self.form.cleaned_data.items() if value}
        rows, series = queryset, LogSeries.objects.filter(application=self.application)
        if "error_code" in chosen:
            code = canonical_code(chosen["error_code"])
            rows, series = rows.filter(error_codes__contains=[code]), series.filter(error_code=code)
        for name in chosen.keys() & {"service_name", "environment"}:
            same = Q(**{f"{name}__iexact" if name == "environment" else name: chosen[name]})
            rows, series = rows.filter(same), series.filter(same)
        if "job_id" in chosen:
            rows = rows.filter(id__in=Item.objects.filter(job_id=chosen["job_id"]).values("operation_id"))
        elif chosen.keys() - {"state"}:
            # The planner never expects a code to be rare, and would scan every operation, newest first.
            # So when few logs match, their operations' ids are read first.
            logs = series.aggregate(logs=Sum("logs", default=0))["logs"]
            if logs <= FEW_LOGS:
                ids = list(rows.order_by().values_list("id", flat=True)) if logs else []
                rows = queryset.model.objects.filter(id__any=ids)
        return rows.filter(STATES[chosen["state"]]) if "state" in chosen else rows


def checked_filter(application: Application, parameters: Mapping[str, str]) -> OperationFilter:
    """Raises Invalid for a parameter that is unknown, empty or wrong, since ignoring it would select more."""
    rows = Operation.objects.filter(application=application)
    filterset = OperationFilter(parameters, rows, application=application)
    if unknown := sorted(parameters.keys() - filterset.filters.keys()):
        known = ", ".join(filterset.filters)
        raise Invalid(_("Unknown filter: %(name)r. Use: %(known)s.") % {"name": unknown[0], "known": known})
    for name, value in parameters.items():
        if not value or not is_storable(value) or name in filterset.errors:
            raise Invalid(_("The filter %(name)s has no such value.") % {"name": name})
    return filterset


def filtered(application: Application, parameters: Mapping[str, str]) -> QuerySet[Operation]:
    rows: QuerySet[Operation] = checked_filter(application, parameters).qs
    return rows
