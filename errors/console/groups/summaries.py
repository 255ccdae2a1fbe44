"""A group as a list shows it. A fixed number of queries serves any number of groups."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Sum
from django.utils import timezone

from errors.base.access.models import Application
from errors.console.groups.listing import is_new
from errors.console.groups.models import Triage
from errors.console.groups.naming import heading, short_id
from errors.console.groups.rows import triage_of
from errors.logs.models import LogGroup, RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import DAY, HOUR, Bars, ceiling_to, covering


@dataclass(frozen=True)
class GroupSummary:
    group: LogGroup
    triage: Triage
    short_id: str
    heading: str
    is_new: bool
    # Logs in each of the last 24 hours, oldest first.
    hourly_logs: list[int]
    # Operations, not logs.
    unrecovered: int


def summarise(application: Application, groups: Iterable[LogGroup]) -> list[GroupSummary]:
    """Select `triage` with the groups."""
    groups = list(groups)
    theirs = {"application": application, "series__group_id__in": [group.pk for group in groups]}
    end = ceiling_to(timezone.now(), HOUR)
    hours = Bars(end - DAY, end, HOUR)
    hourly = hours.sums(Rollup.objects.filter(**theirs), by="series__group_id")
    waiting = RecoveryRollup.objects.filter(covering(), state=RecoveryState.UNRECOVERED, **theirs)
    unrecovered = dict(waiting.values_list("series__group_id").annotate(Sum("operations")))
    return [
        GroupSummary(
            group,
            triage_of(group),
            short_id(group.pk),
            heading(group),
            is_new(triage_of(group)),
            hourly.get(group.pk, [0] * len(hours)),
            int(unrecovered.get(group.pk, 0)),
        )
        for group in groups
    ]
