"""Finds groups. It starts from ingest's own table, so a group is listed even while the workers are down."""

from datetime import datetime, timedelta

from django.db import models
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy
from rest_framework import serializers

from errors.base.access.actors import Actor
from errors.base.access.models import Application
from errors.base.access.roles import Permission
from errors.base.web.api import PageQuery
from errors.base.web.paging import Rows
from errors.console.groups.cursors import CursorField, rows_after
from errors.console.groups.models import Status, Triage
from errors.console.groups.naming import ids_shortened_to
from errors.logs.models import LogGroup

NEW_FOR = timedelta(days=1)
_SEARCHED = ("title", "exception_class", "error_code", "route", "service_name")


class State(models.TextChoices):
    OPEN = "open", pgettext_lazy("groups", "Open")
    NEW = "new", pgettext_lazy("groups", "New")
    REGRESSED = "regressed", pgettext_lazy("groups", "Regressed")
    MUTED = "muted", pgettext_lazy("groups", "Muted")
    RESOLVED = "resolved", pgettext_lazy("groups", "Resolved")
    ALL = "all", pgettext_lazy("groups", "All")


class Sort(models.TextChoices):
    LAST_SEEN = "last_seen", _("Last seen")
    FIRST_SEEN = "first_seen", _("First seen")
    LOGS = "logs", _("Most logs")
    USERS = "users", _("Most users")


class GroupQuery(PageQuery):
    state = serializers.ChoiceField(
        State.values, default=State.OPEN.value, help_text="`new` and `regressed` are parts of `open`."
    )
    sort = serializers.ChoiceField(Sort.values, default=Sort.LAST_SEEN.value)
    q = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=300,
        help_text="A short id, or words of the title, exception, code, route or service.",
    )
    assignee = serializers.CharField(default="", allow_blank=True, max_length=150, help_text="A username.")
    cursor = CursorField()  # type: ignore[assignment]


def find_groups(
    actor: Actor,
    *,
    state: str,
    sort: str,
    q: str,
    assignee: str,
    limit: int,
    cursor: tuple[int, int] | None = None,
) -> Rows[LogGroup]:
    """Takes a validated GroupQuery."""
    actor.require(Permission.READ_LOGS)
    groups = _groups_in(actor.application, state).filter(_matching(q))
    if assignee:
        groups = groups.filter(triage__assignee__username=assignee)
    # The sort runs over every group, so it carries two numbers each. The page's rows are fetched after it.
    key = (
        Coalesce("triage__users", 0, output_field=models.BigIntegerField()) if sort == Sort.USERS else F(sort)
    )
    page = rows_after(groups.only("id"), key, cursor, limit)
    whole = LogGroup.objects.select_related("triage__assignee").in_bulk([group.pk for group in page])
    return Rows([whole[group.pk] for group in page if group.pk in whole], page.next_cursor)


def find_group(actor: Actor, group_id: int) -> LogGroup:
    actor.require(Permission.READ_LOGS)
    return actor.get(LogGroup.objects.select_related("triage__assignee"), pk=group_id)


def rows_in(application: Application, *states: str) -> QuerySet[Triage]:
    """For any states but OPEN and ALL, which also hold groups without a row."""
    conditions = _conditions(timezone.now())
    return Triage.objects.filter(Q(*map(conditions.get, states), _connector=Q.OR), application=application)


def state_counts(application: Application) -> dict[str, int]:
    conditions = _conditions(timezone.now())
    counts: dict[str, int] = rows_in(application, *conditions).aggregate(
        **{str(state): Count("pk", filter=condition) for state, condition in conditions.items()}
    )
    counts["all"] = LogGroup.objects.filter(application=application).count()
    counts["open"] = counts["all"] - counts["muted"] - counts["resolved"]
    return counts


def is_new(triage: Triage) -> bool:
    return triage.status == Status.OPEN and (triage.appeared_at or timezone.now()) > timezone.now() - NEW_FOR


def _groups_in(application: Application, state: str) -> QuerySet[LogGroup]:
    groups = LogGroup.objects.filter(application=application)
    if state == State.OPEN:
        shelved = rows_in(application, State.MUTED, State.RESOLVED).filter(group=models.OuterRef("pk"))
        return groups.filter(~models.Exists(shelved))
    return groups if state == State.ALL else groups.filter(pk__in=rows_in(application, state).values("pk"))


def _conditions(now: datetime) -> dict[str, Q]:
    muted, resolved = Q(muted_until__gt=now), Q(status=Status.RESOLVED)
    return {
        State.NEW: Q(status=Status.OPEN, appeared_at__gt=now - NEW_FOR) & ~muted,
        State.REGRESSED: Q(status=Status.REGRESSED) & ~muted,
        State.MUTED: muted & ~resolved,
        State.RESOLVED: resolved,
    }


def _matching(q: str) -> Q:
    if ids := ids_shortened_to(q):
        return Q(pk__range=ids)
    return Q(
        *(
            Q(*((f"{column}__icontains", word) for column in _SEARCHED), _connector=Q.OR)
            for word in set(q.split())
        )
    )
