"""Turns findings into alerts: opens them, repeats them as they grow, and closes them."""

import logging
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from errors.base.access.models import Application
from errors.base.core.batches import delete_some
from errors.base.core.sql import lock_until_commit, try_lock_until_commit
from errors.reporting.alerts.kinds import EVENTS, AlertKind, Condition, Finding
from errors.reporting.alerts.models import Alert, AlertSettings
from errors.reporting.alerts.routing import announce_due, announce_recoveries

# An alert closes only after this long without a finding, so a value at its threshold does not flap.
CLEAR_FOR = timedelta(minutes=1)

logger = logging.getLogger(__name__)


class CheckFailedError(Exception):
    pass


def check_conditions(conditions: Sequence[Condition]) -> None:
    """A check that fails leaves its alerts as they are and does not stop the others."""
    failed = set()
    for application in Application.objects.all():
        for condition in conditions:
            try:
                track(application, condition)
            except Exception:
                logger.exception("The check for %s alerts failed.", condition.kind)
                failed.add(condition.kind.value)
    if failed:
        raise CheckFailedError(", ".join(sorted(failed)))


@transaction.atomic
def track(application: Application, condition: Condition) -> None:
    if not try_lock_until_commit(_lock_name(application, condition.kind)):
        return
    findings = {finding.key: finding for finding in condition.check(application)}
    now = timezone.now()
    alerts = list(Alert.objects.filter(application=application, kind=condition.kind, closed_at=None))
    if not findings and not alerts:
        return
    cool_down = timedelta(minutes=AlertSettings.of(application).cool_down_minutes)
    for alert in alerts:
        _update(alert, findings.pop(alert.key, None), cool_down, now)
    changing = ["facts", "link", "level", "environment", "announce_at", "clear_since", "closed_at"]
    Alert.objects.bulk_update(alerts, changing, batch_size=200)
    if condition.min_duration:
        # Alerts that ended before they were sent are left out of the history too.
        Alert.objects.filter(
            pk__in=[each.pk for each in alerts if each.closed_at], announced_at=None
        ).delete()
    announce_recoveries([alert for alert in alerts if alert.closed_at])
    _open(application, condition.kind, findings.values(), not_before=now + condition.min_duration)
    announce_due(application, condition.kind)


@transaction.atomic
def raise_events(application: Application, kind: AlertKind, findings: Iterable[Finding]) -> None:
    lock_until_commit(_lock_name(application, kind))
    _open(application, kind, findings, not_before=timezone.now())
    announce_due(application, kind)


def expire_alerts(before: datetime) -> bool:
    return delete_some(Alert.objects.filter(closed_at__lt=before))


def _lock_name(application: Application, kind: AlertKind) -> str:
    return f"alerts {application.pk} {kind}"


def _update(alert: Alert, finding: Finding | None, cool_down: timedelta, now: datetime) -> None:
    if finding is None:
        alert.clear_since = alert.clear_since or now
        if alert.announced_at is None or now - alert.clear_since >= CLEAR_FOR:
            alert.closed_at, alert.announce_at = now, None
        return
    if finding.level > alert.level and alert.announced_at:
        alert.announce_at = alert.announced_at + cool_down
    alert.environment = finding.environment
    alert.facts, alert.link, alert.level, alert.clear_since = finding.facts, finding.link, finding.level, None


def _open(
    application: Application, kind: AlertKind, findings: Iterable[Finding], *, not_before: datetime
) -> None:
    now = timezone.now()
    cool_down = timedelta(minutes=AlertSettings.of(application).cool_down_minutes)
    recent = Alert.objects.filter(
        application=application, kind=kind, announced_at__range=(now - cool_down, now)
    )
    quiet_until = {key: at + cool_down for key, at in recent.values_list("key").annotate(Max("announced_at"))}
    Alert.objects.bulk_create(
        Alert(
            application=application,
            kind=kind,
            opened_at=now,
            closed_at=now if kind in EVENTS else None,
            announce_at=max(not_before, quiet_until.get(finding.key, now)),
            **vars(finding),
        )
        for finding in findings
    )
