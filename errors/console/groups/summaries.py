"""A group as a list shows it. A fixed number of queries serves any number of groups."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Sum
from django.utils import timezone

from errors.base.access.models import Application
from errors.console.groups.environments import narrow_figures
from errors.console.groups.members import with_members
from errors.console.groups.models import Triage
from errors.logs.environments import ALL, EnvironmentFilter
from errors.logs.grouping import ID_BITS
from errors.logs.models import LogGroup, RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import DAY, HOUR, Bars, ceiling_to, covering

_SHORT_DIGITS = 7
_DROPPED_BITS = ID_BITS - 4 * _SHORT_DIGITS
_SHORT_ID = re.compile(rf"G-([0-9A-F]{{{_SHORT_DIGITS}}})", re.IGNORECASE)


def short_id(group_id: int) -> str:
    """The id's first hex digits. Two groups may share them, rarely."""
    return f"G-{group_id >> _DROPPED_BITS:0{_SHORT_DIGITS}X}"


def ids_shortened_to(text: str) -> tuple[int, int] | None:
    """The first and last id, when the text is a short id."""
    if not (found := _SHORT_ID.fullmatch(text)):
        return None
    first = int(found[1], 16) << _DROPPED_BITS
    return first, first + (1 << _DROPPED_BITS) - 1


def heading(group: LogGroup) -> str:
    """Holds none of the message, so a viewer may see it."""
    return group.exception_class.rpartition(".")[2] or group.error_code or short_id(group.pk)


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


def summarise(
    application: Application, groups: Iterable[LogGroup], environment: EnvironmentFilter = ALL
) -> list[GroupSummary]:
    """Select `triage` with the groups. It adds their members to them."""
    groups = with_members(groups)
    narrow_figures(application, environment, groups)
    here = environment.test("series__environment")
    theirs = {"application": application, "series__group_id__in": [group.pk for group in groups]}
    end = ceiling_to(timezone.now(), HOUR)
    hours = Bars(end - DAY, end, HOUR)
    hourly = hours.sums(Rollup.objects.filter(here, **theirs), by="series__group_id")
    waiting = RecoveryRollup.objects.filter(covering(), here, state=RecoveryState.UNRECOVERED, **theirs)
    unrecovered = dict(waiting.values_list("series__group_id").annotate(Sum("operations")))
    return [
        GroupSummary(
            group,
            _triage_of(group),
            short_id(group.pk),
            heading(group),
            _triage_of(group).is_new,
            hourly.get(group.pk, [0] * len(hours)),
            int(unrecovered.get(group.pk, 0)),
        )
        for group in groups
    ]


def _triage_of(group: LogGroup) -> Triage:
    return group.triage if hasattr(group, "triage") else Triage()
