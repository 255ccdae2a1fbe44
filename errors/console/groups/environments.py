"""Groups as one environment sees them. Their status is the same in all."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Case, Count, F, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.utils.translation import gettext

from errors.base.access.models import Application
from errors.base.core.problems import NotFound
from errors.console.groups.models import ELSEWHERE, NOT_IN_PRODUCTION, AffectedUser
from errors.logs.environments import PRODUCTION, EnvironmentFilter, leading
from errors.logs.models import LogGroup, LogSeries

_TOTALS = {"logs": Sum("logs"), "first_seen": Min("first_seen"), "last_seen": Max("last_seen")}


def failing_in(application: Application, environment: EnvironmentFilter) -> Q:
    """For groups, and for their Triage rows."""
    return Q(pk__in=_series(application, environment).values("group_id")) if environment.hidden else Q()


def own_figure(application: Application, environment: EnvironmentFilter, column: str) -> Any:
    """A group's `logs`, `first_seen` or `last_seen`. It is added up if merged, or failing elsewhere too."""
    merged = Q(pk__in=LogGroup.objects.filter(merged_into__isnull=False).values("merged_into"))
    differs = merged | _also_elsewhere(application, environment) if environment.hidden else merged
    own = _series(application, environment).filter(group=OuterRef("pk")).values("group_id")
    total = Subquery(own.annotate(total=_TOTALS[column]).values("total"))
    return Case(When(differs, then=total), default=F(column))


def narrow_figures(
    application: Application, environment: EnvironmentFilter, groups: Sequence[LogGroup]
) -> None:
    """Gives these objects the environment's own logs, times and users. Do not save them."""
    if not environment.hidden:
        return
    by_id = {group.pk: group for group in groups}
    own = _series(application, environment).filter(group__in=by_id).values_list("group_id")
    mixed = []
    for group_id, logs, first_seen, last_seen in own.annotate(*_TOTALS.values()):
        group = by_id[group_id]
        if logs != group.logs:
            group.logs, group.first_seen, group.last_seen = int(logs), first_seen, last_seen
            mixed.append(group)
    # Nearly every user is production's, so there the few others are counted and taken off.
    # Each test has a partial index.
    is_production = environment.chosen == PRODUCTION
    counted = (
        NOT_IN_PRODUCTION if is_production else ELSEWHERE & Q(environments__contains=[environment.chosen])
    )
    affected = AffectedUser.objects.filter(counted, group__in=mixed)
    users = Counter(dict(affected.values_list("group_id").annotate(total=Count("*"))))
    for group in mixed:
        if hasattr(group, "triage"):
            group.triage.users = group.triage.users - users[group.pk] if is_production else users[group.pk]


def environment_of_group(group: LogGroup, asked: str | None) -> EnvironmentFilter:
    """Raises NotFound for one that it has never failed in."""
    known = set(LogSeries.objects.filter(group=group).values_list("environment", flat=True).distinct())
    chosen = EnvironmentFilter.of(asked, known)
    if known and not any(map(chosen.takes, known)):
        raise NotFound(gettext("This group has no logs in that environment."))
    return chosen


def deciding_span(group: LogGroup) -> tuple[datetime, datetime]:
    """Its first and last failure among those that can reopen it."""
    rows = LogSeries.objects.filter(group=group, is_noise=False).values_list("environment")
    spans = list(rows.annotate(Min("first_seen"), Max("last_seen")))
    deciding = leading(name for name, *_ in spans)
    times = [at for name, *span in spans if name in deciding for at in span]
    return min(times, default=group.first_seen), max(times, default=group.last_seen)


def _series(application: Application, environment: EnvironmentFilter) -> QuerySet[LogSeries]:
    return LogSeries.objects.filter(environment.test("environment"), application=application)


def _also_elsewhere(application: Application, environment: EnvironmentFilter) -> Q:
    others = LogSeries.objects.filter(application=application, environment__in=environment.hidden)
    return Q(pk__in=others.values("group_id"))
