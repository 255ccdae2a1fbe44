"""Finds mobile logs, for the pages and the API."""

from functools import cached_property
from typing import Any
from unicodedata import normalize

from django.db.models import F, Q, QuerySet
from django_filters import CharFilter, ChoiceFilter, FilterSet
from django_filters.utils import translate_validation

from errors.base.access.actors import Actor
from errors.base.core.correlation import spellings
from errors.base.core.text import composed
from errors.base.web.periods import TIME_HELP, TimeFilter
from errors.mobile.models import Cause, MobileLog
from errors.mobile.writing import check_server_logs
from errors.registry.codes import canonical_code

MAX_LENGTH = 512
_SEARCHED = ("system_message", "local_error_code", "component", "action")


def _exact() -> CharFilter:
    return CharFilter(max_length=MAX_LENGTH, strip=False)


class MobileLogFilter(FilterSet):
    q = CharFilter(
        method="search",
        max_length=MAX_LENGTH,
        help_text="A correlation id, a code, or part of the message, component or action.",
    )
    cause = ChoiceFilter(choices=Cause.choices)
    correlation_id = CharFilter(method="same_id", max_length=MAX_LENGTH, strip=False)
    version = _exact()
    device_model = _exact()
    connection_type = _exact()
    screen = _exact()
    platform = _exact()
    environment = _exact()
    since = TimeFilter("timestamp", "gte", help_text=TIME_HELP)
    until = TimeFilter("timestamp", "lt", help_text=TIME_HELP)
    received_since = TimeFilter("received_at", "gte", help_text=TIME_HELP)

    @cached_property
    def chosen(self) -> dict[str, Any]:
        """The filters in use. A `q` that is a known correlation id becomes that one, which has an index."""
        if not self.is_valid():
            raise translate_validation(self.errors)
        chosen = {name: value for name, value in self.form.cleaned_data.items() if value}
        may_be_id = "q" in chosen and "correlation_id" not in chosen
        if may_be_id and self.queryset.filter(correlation_id__in=spellings(chosen["q"])).exists():
            chosen["correlation_id"] = chosen.pop("q")
        return chosen

    def matching(self, **changes: object) -> QuerySet[MobileLog]:
        """With some filters changed. None removes one."""
        logs: QuerySet[MobileLog] = self.queryset
        for name, value in (self.chosen | changes).items():
            logs = self.filters[name].filter(logs, value)
        return logs.annotate(sort_key=F("timestamp"))

    def filter_queryset(self, queryset: QuerySet) -> QuerySet[MobileLog]:
        return self.matching()

    def same_id(self, logs: QuerySet, name: str, correlation_id: str) -> QuerySet:
        return logs.filter(correlation_id__in=spellings(correlation_id))

    def search(self, logs: QuerySet, name: str, text: str) -> QuerySet:
        forms = {text, composed(text), normalize("NFD", text)}
        holds = [(f"{column}__icontains", form) for column in _SEARCHED for form in forms]
        return logs.filter(Q(*holds, error_code=canonical_code(text), _connector=Q.OR))


def find_log(actor: Actor, log_id: int) -> MobileLog:
    """Its cause is right even when the feed has not yet seen the server's log."""
    actor.require(MobileLog.access.view)
    log = actor.get(MobileLog.objects.all(), pk=log_id)
    check_server_logs([log])
    return log
