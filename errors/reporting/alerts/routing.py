"""Decides which channels receive an alert."""

from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from errors.base.access.models import Application
from errors.reporting.alerts.kinds import AlertKind
from errors.reporting.alerts.models import Alert, Channel, Notice

CLOCK_SKEW = timedelta(minutes=1)


def audience(alert: Alert, channels: Sequence[Channel]) -> list[Channel]:
    """The owning team's channels, else the catch-alls, else everyone: no alert is lost to routing."""
    subscribed = [channel for channel in channels if alert.kind in channel.kinds]
    owners = [channel for channel in subscribed if alert.team.casefold() in map(str.casefold, channel.teams)]
    if owners:
        return owners
    if any(not channel.teams for channel in channels):
        return [channel for channel in subscribed if not channel.teams]
    return subscribed


def announce_due(application: Application, kind: AlertKind) -> None:
    """Queues notices for the alerts that are due. Call it with the kind's lock held."""
    now = timezone.now()
    # An alert that opened in the future means that the clock was set back. It is sent now.
    waited = Q(announce_at__lte=now) | Q(announce_at__isnull=False, opened_at__gt=now + CLOCK_SKEW)
    due = Alert.objects.filter(waited, application=application, kind=kind, clear_since=None)
    if alerts := list(due):
        channels = _enabled(application)
        Notice.objects.bulk_create(
            Notice(channel=channel, alert=alert) for alert in alerts for channel in audience(alert, channels)
        )
        due.update(announce_at=None, announced_at=now)


def announce_recoveries(alerts: Sequence[Alert]) -> None:
    notified = Notice.objects.filter(alert__in=alerts, channel__enabled=True)
    Notice.objects.bulk_create(
        Notice(channel_id=channel_id, alert_id=alert_id, recovered=True)
        for channel_id, alert_id in notified.values_list("channel_id", "alert_id").distinct()
    )


def catch_up(channel: Channel) -> None:
    """Queues the open alerts that a new or changed channel has not received."""
    channels = _enabled(channel.application)
    unsent = Alert.objects.filter(
        ~Exists(Notice.objects.filter(alert=OuterRef("pk"), channel=channel)),
        application=channel.application,
        closed_at=None,
        announced_at__isnull=False,
    )
    Notice.objects.bulk_create(
        Notice(channel=channel, alert=alert) for alert in unsent if channel in audience(alert, channels)
    )


def _enabled(application: Application) -> list[Channel]:
    return list(Channel.objects.filter(application=application, enabled=True))
