"""When an incident was noticed, and when each of its groups was fixed."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from django.db.models import Min, Q
from django.db.models.functions import Coalesce

from errors.console.groups.models import EventKind, GroupEvent, Triage
from errors.reporting.alerts.models import DeliveryState, Notice
from portal.incidents.scope import Scope


class Span(NamedTuple):
    """Of one group's logs in a report."""

    logs: int
    first: datetime
    last: datetime


def fix_times(spans: Mapping[int, Span]) -> dict[int, datetime]:
    """By group: the resolution that followed its last failure. One that is not fixed is left out."""
    # An old release may go on failing after the fix.
    resolved = Triage.objects.filter(pk__in=spans).values_list("pk", "resolved_at")
    times = {pk: at for pk, at in resolved if at and at >= spans[pk].first}
    resolutions = GroupEvent.objects.filter(group__in=spans, kind=EventKind.RESOLVED, opened_at__isnull=False)
    in_order = resolutions.order_by("-at").values_list("group_id", "at")
    return times | {pk: at for pk, at in in_order if at >= spans[pk].last}


def first_alert(
    scope: Scope, group_ids: Collection[int], since: datetime, until: datetime
) -> datetime | None:
    """When the first message about these groups reached a channel."""
    notices = Notice.objects.filter(
        Q(delivery=None) | Q(delivery__state=DeliveryState.SENT),
        alert__application=scope.application,
        alert__group_id__in=group_ids,
        alert__announced_at__range=(since, until),
        waiting=False,
        recovered=False,
    )
    # A spike that joined an earlier alert has no message of its own.
    sent = notices.exclude(delivery=None, alert__began_at__isnull=False).values_list("alert__environment")
    firsts = sent.annotate(at=Min(Coalesce("delivery__sent_at", "alert__announced_at")))
    return min((at for name, at in firsts if not name or scope.environment.takes(name)), default=None)


def first_action(group_ids: Collection[int], since: datetime) -> datetime | None:
    """When a person or a key first did anything to these groups."""
    actions = GroupEvent.objects.filter(group__in=group_ids, recorded_at__gte=since).exclude(actor="")
    at: datetime | None = actions.aggregate(at=Min("recorded_at"))["at"]
    return at
