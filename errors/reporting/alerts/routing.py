"""Decides which channels receive an alert."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cached_property

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from errors.base.access.models import Application
from errors.logs.environments import EVERY, environment_of, is_live
from errors.reporting.alerts.kinds import EVENTS, AlertKind, Priority
from errors.reporting.alerts.models import Alert, Channel, Notice
from errors.reporting.metrics.attempts import metric_environment

CLOCK_SKEW = timedelta(minutes=1)
# Alerts that begin this close together are one burst.
SAME_BURST = timedelta(minutes=12)


class Hearing:
    """Which of an application's channels take an environment."""

    def __init__(self, application_id: int) -> None:
        self._application = Application(pk=application_id)

    @cached_property
    def known(self) -> set[str]:
        return set(map(environment_of, metric_environment(self._application, None).known))

    def hears(self, listed: Collection[str], environment: str) -> bool:
        """A channel that lists none hears the live ones, or all while the application has no live one."""
        if not environment or EVERY in listed:
            return True
        if listed:
            return environment in listed
        return is_live(environment) or not any(map(is_live, self.known))

    def channels(self, channels: Sequence[Channel], environment: str) -> list[Channel]:
        """Leaves out those that take only events."""
        return [each for each in channels if each.kinds and self.hears(each.environments, environment)]


def audience(alert: Alert, enabled: Sequence[Channel], hearing: Hearing) -> list[Channel]:
    """Of those that take its environment: the owning team's, else the catch-alls, else all of them."""
    channels = hearing.channels(enabled, alert.environment)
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
        channels, hearing = _enabled(application), Hearing(application.pk)
        told = _join_earlier_alerts(application, alerts) if kind == AlertKind.SPIKE else set()
        Notice.objects.bulk_create(
            Notice(channel=channel, alert=alert, waiting=(channel.pk, alert.key) not in told)
            for alert in alerts
            for channel in audience(alert, channels, hearing)
        )
        due.update(announce_at=None, announced_at=now)


def _join_earlier_alerts(application: Application, spikes: Sequence[Alert]) -> set[tuple[int, str]]:
    """The channels and keys told of these bursts as a new group or a regression. They hear the end alone."""
    opened = {spike.key: spike.opened_at for spike in spikes}
    earlier = Alert.objects.filter(
        application=application,
        kind__in=EVENTS,
        key__in=opened,
        announced_at__gte=min(opened.values()) - SAME_BURST,
    )
    times = earlier.values_list("pk", "key", "announced_at")
    joined = [pk for pk, key, at in times if at and at >= opened[key] - SAME_BURST]
    # A message that is still waiting now stands for a spike.
    earlier.filter(pk__in=joined).update(priority=Priority.RECURRING)
    return set(Notice.objects.filter(alert__in=joined).values_list("channel_id", "alert__key"))


def announce_recoveries(alerts: Sequence[Alert]) -> None:
    notified = Notice.objects.filter(alert__in=alerts, channel__enabled=True)
    Notice.objects.bulk_create(
        Notice(channel_id=channel_id, alert_id=alert_id, recovered=True)
        for channel_id, alert_id in notified.values_list("channel_id", "alert_id").distinct()
    )


def catch_up(channel: Channel) -> None:
    """Queues the open alerts that a new or changed channel has not received."""
    channels, hearing = _enabled(channel.application), Hearing(channel.application_id)
    unsent = Alert.objects.filter(
        ~Exists(Notice.objects.filter(alert=OuterRef("pk"), channel=channel)),
        application=channel.application,
        closed_at=None,
        announced_at__isnull=False,
    )
    Notice.objects.bulk_create(
        Notice(channel=channel, alert=alert)
        for alert in unsent
        if channel in audience(alert, channels, hearing)
    )


def _enabled(application: Application) -> list[Channel]:
    return list(Channel.objects.filter(application=application, enabled=True))
