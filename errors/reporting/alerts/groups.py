"""Alerts for new groups and regressions."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from urllib.parse import urlencode

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from errors.base.access.models import Application
from errors.base.core.sql import try_lock_until_commit
from errors.base.core.text import clean
from errors.base.web.scope import public_link
from errors.console.groups.models import EventKind, GroupEvent, Triage
from errors.console.groups.summaries import short_id
from errors.logs.environments import PRODUCTION
from errors.logs.models import LogGroup
from errors.registry.taxonomy import Taxonomy
from errors.reporting.alerts.impact import losing_work
from errors.reporting.alerts.kinds import EVENTS, AlertKind, Finding, Priority, key_in
from errors.reporting.alerts.models import Alert, EventCursor
from errors.reporting.alerts.raising import raise_events

BATCH = 2000
_KINDS = {EventKind.NEW.value: AlertKind.NEW_GROUP, EventKind.REGRESSED.value: AlertKind.REGRESSION}


def about_group(
    application: Application,
    group: LogGroup,
    taxonomy: Taxonomy,
    environment: str,
    began_at: datetime,
    **facts: float,
) -> Finding:
    """A finding that names the group. Its title and route may hold personal data, so both are left out."""
    names = (group.error_code, group.service_name, group.exception_class)
    link = public_link(application, "group", group.pk)
    return Finding(
        link=link if environment == PRODUCTION else f"{link}?{urlencode({'environment': environment})}",
        facts={
            "group": " · ".join(clean(name, 100) for name in names if name) or short_id(group.pk),
            "frame": group.frame,
            **facts,
        },
        key=key_in(environment, group.pk),
        team=taxonomy.team(group.error_code),
        priority=Priority.RECURRING,
        environment=environment,
        group_id=group.pk,
        began_at=began_at,
    )


def muted_groups() -> set[int]:
    quiet = Triage.objects.filter(Q(muted_until__gt=timezone.now()) | Q(is_ignored=True))
    return set(quiet.values_list("pk", flat=True))


@transaction.atomic
def follow_group_events() -> bool:
    """Raises alerts for the group events since the last run. Returns whether more are waiting."""
    if not try_lock_until_commit("group events"):
        return False
    cursor, _ = EventCursor.objects.get_or_create(pk=1)
    unseen = GroupEvent.objects.filter(kind__in=_KINDS, pk__gt=cursor.last_id)
    events = list(unseen.select_related("group").order_by("pk")[:BATCH])
    by_kind: dict[tuple[int, str], list[GroupEvent]] = defaultdict(list)
    due = Alert.objects.filter(kind__in=EVENTS, announce_at__lte=timezone.now())
    for key in due.values_list("application_id", "kind").distinct():
        by_kind[key] = []
    if events:
        muted = muted_groups()
        for event in events:
            if event.environment and not event.imported and event.group_id not in muted:
                by_kind[event.application_id, _KINDS[event.kind]].append(event)
        cursor.last_id = events[-1].pk
        cursor.save()
    for (application_id, kind), alike in by_kind.items():
        application = Application.objects.get(pk=application_id)
        raise_events(application, AlertKind(kind), _findings(application, kind, alike))
    return len(events) == BATCH


def awaiting_alerts() -> set[int]:
    """The groups with an event that `follow_group_events` has yet to see."""
    last_id = EventCursor.objects.values_list("last_id", flat=True).first() or 0
    return set(GroupEvent.objects.filter(kind__in=_KINDS, pk__gt=last_id).values_list("group_id", flat=True))


def _findings(application: Application, kind: str, events: list[GroupEvent]) -> list[Finding]:
    taxonomy = Taxonomy.of(application)
    findings = {
        (each.group_id, each.environment): about_group(
            application, each.group, taxonomy, each.environment, each.at
        )
        for each in events
    }
    if kind != AlertKind.NEW_GROUP or not events:
        return list(findings.values())
    lost = losing_work(findings, min(event.at for event in events))
    return [
        replace(finding, priority=Priority.LOST_WORK if scope in lost else Priority.BULK)
        for scope, finding in findings.items()
    ]
