"""Finds groups. It starts from ingest's own table, so a group is listed even while the workers are down."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Count, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from django_filters import CharFilter, ChoiceFilter, FilterSet

from errors.base.access.actors import Actor
from errors.base.access.models import Application
from errors.console.groups.environments import failing_in, own_figure
from errors.console.groups.models import NEW_FOR, Status, Triage
from errors.console.groups.summaries import GroupSummary, ids_shortened_to, summarise
from errors.logs.environments import ALL, ENVIRONMENT_HELP, EnvironmentFilter, logged_environment
from errors.logs.models import LogGroup

_SEARCHED = ("title", "exception_class", "frame", "error_code", "route", "service_name")


class State(models.TextChoices):
    OPEN = "open", pgettext_lazy("groups", "Open")
    NEW = "new", pgettext_lazy("groups", "New")
    REGRESSED = "regressed", pgettext_lazy("groups", "Regressed")
    MUTED = "muted", pgettext_lazy("groups", "Muted")
    IGNORED = "ignored", pgettext_lazy("groups", "Ignored")
    RESOLVED = "resolved", pgettext_lazy("groups", "Resolved")
    ALL = "all", pgettext_lazy("groups", "All")


_CLOSED = (State.MUTED, State.IGNORED, State.RESOLVED)


class Sort(models.TextChoices):
    LAST_SEEN = "last_seen", _("Last seen")
    FIRST_SEEN = "first_seen", _("First seen")
    LOGS = "logs", _("Most logs")
    USERS = "users", _("Most users")


class GroupFilter(FilterSet):
    """Gives only ids, since the sort runs over every group. Pass a page of them to `summarise_page`."""

    may_be_blank = ["q", "assignee"]

    state = ChoiceFilter(
        choices=State.choices,
        method="in_state",
        help_text="`open` by default. `new` and `regressed` are parts of `open`.",
    )
    sort = ChoiceFilter(choices=Sort.choices, method="sorted_by", help_text="`last_seen` by default.")
    q = CharFilter(
        method="search",
        max_length=300,
        help_text="A short id, or words of the title, exception, code, route or service.",
    )
    assignee = CharFilter("triage__assignee__username", max_length=150, help_text="A username.")
    # Applied in __init__, since the other filters depend on it.
    environment = CharFilter(method=lambda groups, name, asked: groups, help_text=ENVIRONMENT_HELP)

    def __init__(
        self,
        data: Mapping[str, Any],
        queryset: QuerySet[LogGroup],
        *,
        request: Any,
        environment: EnvironmentFilter | None = None,
    ) -> None:
        """A page gives the `environment` that it has chosen."""
        given = {name: value for name, value in data.items() if value}
        defaults = {"state": State.OPEN, "sort": Sort.LAST_SEEN}
        self.chosen_environment = environment or asked_environment(request.actor.application, given)
        groups = queryset.filter(failing_in(request.actor.application, self.chosen_environment))
        super().__init__(defaults | given, groups.filter(merged_into=None).only("id"), request=request)

    def in_state(self, groups: QuerySet, name: str, state: str) -> QuerySet:
        application = self.request.actor.application
        if state == State.OPEN:
            closed = rows_in(application, *_CLOSED).filter(group=models.OuterRef("pk"))
            return groups.filter(~models.Exists(closed))
        return (
            groups if state == State.ALL else groups.filter(pk__in=rows_in(application, state).values("pk"))
        )

    def sorted_by(self, groups: QuerySet, name: str, sort: str) -> QuerySet:
        users = Coalesce("triage__users", 0, output_field=models.BigIntegerField())
        application, environment = self.request.actor.application, self.chosen_environment
        key = users if sort == Sort.USERS else own_figure(application, environment, sort)
        keyed: QuerySet = groups.annotate(sort_key=key)
        return keyed

    def search(self, groups: QuerySet, name: str, text: str) -> QuerySet:
        if ids := ids_shortened_to(text):
            tests = [Q(pk__range=ids)]
        else:
            tests = [
                Q(*((f"{column}__icontains", word) for column in _SEARCHED), _connector=Q.OR)
                for word in set(text.split())
            ]
        members = LogGroup.objects.filter(*tests, merged_into__isnull=False)
        return groups.filter(Q(*tests) | Q(pk__in=members.values("merged_into")))


def asked_environment(application: Application, parameters: Mapping[str, Any]) -> EnvironmentFilter:
    """Every one, unless the parameters name one."""
    asked = parameters.get("environment")
    return logged_environment(application, asked) if asked else ALL


def summarise_page(
    application: Application, page: Iterable[LogGroup], environment: EnvironmentFilter
) -> list[GroupSummary]:
    ids = [group.pk for group in page]
    whole = LogGroup.objects.select_related("triage__assignee").in_bulk(ids)
    return summarise(application, [whole[pk] for pk in ids if pk in whole], environment)


def find_group(actor: Actor, group_id: int) -> LogGroup:
    """For a group that was merged, the one that shows it."""
    actor.require(Triage.access.view)
    groups = LogGroup.objects.select_related("triage__assignee")
    group = actor.get(groups, pk=group_id)
    return groups.get(pk=group.merged_into_id) if group.merged_into_id else group


def rows_in(application: Application, *states: str) -> QuerySet[Triage]:
    """For any states but OPEN and ALL, which also hold groups without a row."""
    conditions = _conditions(timezone.now())
    merged = LogGroup.objects.filter(pk=models.OuterRef("pk"), merged_into__isnull=False)
    in_states = Q(*map(conditions.get, states), _connector=Q.OR)
    return Triage.objects.filter(in_states, ~models.Exists(merged), application=application)


def state_counts(application: Application, environment: EnvironmentFilter = ALL) -> dict[str, int]:
    conditions = _conditions(timezone.now())
    here = failing_in(application, environment)
    counts: dict[str, int] = (
        rows_in(application, *conditions)
        .filter(here)
        .aggregate(**{str(state): Count("pk", filter=condition) for state, condition in conditions.items()})
    )
    counts["all"] = LogGroup.objects.filter(here, application=application, merged_into=None).count()
    counts["open"] = counts["all"] - sum(counts[state] for state in _CLOSED)
    return counts


def _conditions(now: datetime) -> dict[str, Q]:
    muted, ignored, resolved = Q(muted_until__gt=now), Q(is_ignored=True), Q(status=Status.RESOLVED)
    return {
        State.NEW: Q(status=Status.OPEN, appeared_at__gt=now - NEW_FOR)
        & ~Q(environments=[])
        & ~muted
        & ~ignored,
        State.REGRESSED: Q(status=Status.REGRESSED) & ~muted & ~ignored,
        State.MUTED: muted & ~ignored & ~resolved,
        State.IGNORED: ignored & ~resolved,
        State.RESOLVED: resolved,
    }
