"""What replay raises alerts about."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, QuerySet
from django.utils import translation
from django.utils.translation import gettext_noop

from errors.base.access.models import Application
from errors.base.web.scope import public_link
from errors.logs.environments import environment_of
from errors.reporting.alerts.kinds import AlertKind, Condition, Finding, key_in
from replay.deadletters.models import DeadLetterSource, SourceState
from replay.models import Operation, Pause, State
from replay.models.operations import UNSETTLED
from replay.overview import overview
from replay.transactions.events import environments_of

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
            link, environments = public_link(application, "replay-job", job.pk), environments_of(job)
            only = environments[0] if len(environments) == 1 else ""
            yield Finding(link, facts, key=str(job.pk), environment=only)


def in_doubt(application: Application) -> Iterator[Finding]:
    link = public_link(application, "admin:replay_operationindoubt_changelist")
    return _counted(Operation.objects.filter(application=application, state=State.IN_DOUBT), link)


def held(application: Application) -> Iterator[Finding]:
    link = f"{public_link(application, 'admin:replay_operation_changelist')}?state=held"
    return _counted(Operation.objects.filter(application=application, held=True, state__in=UNSETTLED), link)


def _counted(operations: QuerySet[Operation], link: str) -> Iterator[Finding]:
    """One for each environment."""
    counts: Counter[str] = Counter()
    for spelling, count in operations.values_list("environment").annotate(Count("id")):
        counts[environment_of(spelling)] += count
    for name, count in counts.items():
        yield Finding(link, {"count": count}, key=key_in(name), level=count, environment=name)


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
