"""What replay raises alerts about."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils import translation
from django.utils.translation import gettext_noop

from errors.base.access.models import Application
from errors.base.web.scope import public_link
from errors.reporting.alerts.kinds import AlertKind, Condition, Finding
from replay.deadletters.models import DeadLetterSource, SourceState
from replay.models import Pause
from replay.overview import overview

# The broker's own words may name a user, so they stay on the page.
_UNREAD_BECAUSE = {
    SourceState.FAILING: gettext_noop("The consumer reports an error."),
    SourceState.UNATTENDED: gettext_noop("No consumer is running."),
}


def paused_jobs(application: Application) -> Iterator[Finding]:
    """A person who pauses a job knows that they did."""
    for job in overview(application).paused_jobs:
        if job.pause != Pause.PERSON:
            # In English: each channel translates it for itself.
            with translation.override(None):
                facts: dict[str, str | float] = {"job": f"#{job.pk}", "reason": str(Pause(job.pause).label)}
            yield Finding(public_link(application, "replay-job", job.pk), facts, key=str(job.pk))


def in_doubt(application: Application) -> Iterator[Finding]:
    if count := overview(application).in_doubt:
        yield Finding(
            public_link(application, "admin:replay_operationindoubt_changelist"),
            {"count": count},
            level=count,
        )


def held(application: Application) -> Iterator[Finding]:
    if count := overview(application).held:
        yield Finding(
            f"{public_link(application, 'admin:replay_operation_changelist')}?state=held",
            {"count": count},
            level=count,
        )


def inconsistencies(application: Application) -> Iterator[Finding]:
    if count := sum(finding.total for finding in overview(application).findings):
        yield Finding(public_link(application, "admin:replay_job_changelist"), {"count": count}, level=count)


def unread_sources(application: Application) -> Iterator[Finding]:
    """Kafka's retention will drop the dead letters that nobody reads."""
    for source in DeadLetterSource.objects.filter(application=application):
        if reason := _UNREAD_BECAUSE.get(source.state):
            link = public_link(application, "admin:deadletters_deadlettersource_change", source.pk)
            yield Finding(link, {"service": source.service_name, "reason": reason}, key=str(source.pk))


CONDITIONS = [
    Condition(AlertKind.JOB_PAUSED, paused_jobs),
    Condition(AlertKind.IN_DOUBT, in_doubt),
    Condition(AlertKind.HELD, held),
    Condition(AlertKind.INCONSISTENCY, inconsistencies),
    Condition(AlertKind.DEAD_LETTERS, unread_sources, min_duration=timedelta(minutes=5)),
]
