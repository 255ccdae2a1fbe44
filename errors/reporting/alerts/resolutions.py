"""Tells signed webhooks of resolved groups."""

from collections.abc import Iterator

from errors.base.access.models import Application
from errors.base.core.times import format_time
from errors.base.web.scope import public_link
from errors.console.groups.models import GroupEvent, Triage
from errors.console.groups.summaries import short_id
from errors.reporting.alerts.events import Event, queue_events
from errors.reporting.alerts.kinds import EventType


def announce_resolved(application: Application, resolutions: list[GroupEvent]) -> None:
    queue_events(application.pk, EventType.GROUP_RESOLVED, _events(application, resolutions))


def _events(application: Application, resolutions: list[GroupEvent]) -> Iterator[Event]:
    """One without `opened_at` only names the release of an earlier resolution."""
    rows = Triage.objects.select_related("group").in_bulk([each.group_id for each in resolutions])
    for resolution in resolutions:
        if resolution.opened_at is None:
            continue
        triage, began_at = rows[resolution.group_id], format_time(resolution.opened_at)
        data = {
            "group_id": triage.pk,
            "short_id": short_id(triage.pk),
            "service_name": triage.group.service_name,
            "error_code": triage.group.error_code,
            "exception_class": triage.group.exception_class,
            "frame": triage.group.frame or None,
            "environments": triage.environments,
            "began_at": began_at,
            "resolved_at": format_time(resolution.at),
            "release": resolution.text or None,
            "link": public_link(application, "group", triage.pk),
            "report": f"{public_link(application, 'incident')}?group={triage.pk}&since={began_at}",
        }
        yield Event(short_id(triage.pk), data, triage.environments)
