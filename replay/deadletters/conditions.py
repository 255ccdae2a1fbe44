"""Raises an alert when dead letters are not being read: Kafka's retention will drop them in the end."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils.translation import gettext_noop

from errors.base.access.models import Application
from errors.base.web.scope import public_link
from errors.reporting.alerts.kinds import AlertKind, Condition, Finding
from replay.deadletters.models import DeadLetterSource, SourceState

# The broker's own words may name a user, so they stay on the page.
_REASONS = {
    SourceState.FAILING: gettext_noop("The consumer reports an error."),
    SourceState.UNATTENDED: gettext_noop("No consumer is running."),
}


def unread_sources(application: Application) -> Iterator[Finding]:
    for source in DeadLetterSource.objects.filter(application=application):
        if reason := _REASONS.get(source.state):
            link = public_link(application, "admin:deadletters_deadlettersource_change", source.pk)
            yield Finding(link, {"service": source.service_name, "reason": reason}, key=str(source.pk))


CONDITIONS = [Condition(AlertKind.DEAD_LETTERS, unread_sources, min_duration=timedelta(minutes=5))]
