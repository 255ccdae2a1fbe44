"""One FilterSet serves a model's list in the admin and in the API. A bad filter is refused, never ignored."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django_filters import BooleanFilter, FilterSet
from django_filters.rest_framework import DjangoFilterBackend
from django_filters.utils import translate_validation
from rest_framework.fields import BooleanField
from rest_framework.request import Request

from errors.base.core.problems import Invalid


class StrictBooleanField(forms.Field):
    def to_python(self, value: Any) -> bool | None:
        if value and value.lower() not in BooleanField.TRUE_VALUES | BooleanField.FALSE_VALUES:
            raise forms.ValidationError(BooleanField.default_error_messages["invalid"])
        return value.lower() in BooleanField.TRUE_VALUES if value else None


class StrictBooleanFilter(BooleanFilter):
    """Refuses a value that is neither true nor false, which BooleanFilter would ignore."""

    field_class = StrictBooleanField


def apply_filters(filterset: FilterSet) -> QuerySet:
    if not filterset.is_valid():
        raise translate_validation(filterset.errors)
    rows: QuerySet = filterset.qs
    return rows


def single_values(request: Request) -> dict[str, str]:
    for name, values in request.query_params.lists():
        if len(values) > 1:
            raise Invalid(f"The parameter {name!r} is given more than once.")
    return request.query_params.dict()


def refuse_unknown(given: Any, known: Any) -> None:
    """A misspelt name is an error, never a default."""
    if unknown := sorted(set(given) - set(known)):
        names = {"name": repr(unknown[0]), "known": ", ".join(known)}
        raise Invalid(_("Unknown name: %(name)s. Use: %(known)s.") % names)


class StrictFilterBackend(DjangoFilterBackend):
    def get_filterset(self, request: Request, queryset: QuerySet, view: Any) -> Any:
        filterset, given = super().get_filterset(request, queryset, view), single_values(request)
        refuse_unknown(given, ["limit", "cursor", *(filterset.filters if filterset else ())])
        # An empty search box matches everything. Any other empty value is a variable that was not set.
        may_be_blank = getattr(filterset, "may_be_blank", ["q"])
        if empty := [name for name, value in given.items() if not value.strip() and name not in may_be_blank]:
            raise Invalid(f"{empty[0]}: This field may not be blank.")
        return filterset

    def filter_queryset(self, request: Request, queryset: QuerySet, view: Any) -> QuerySet:
        filterset = self.get_filterset(request, queryset, view)
        return apply_filters(filterset) if filterset else queryset
