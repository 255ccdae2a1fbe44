"""Finds what fails much more often than it usually does."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Min, QuerySet, Sum
from django.utils import timezone

from errors.base.access.models import Application
from errors.base.web.scope import public_link
from errors.console.groups.models import Status, Triage
from errors.logs.environments import environment_of
from errors.logs.models import LogSeries, Rollup, Source
from errors.logs.rollups import MINUTE, covering, floor_to
from errors.mobile.models import Cause, FacetRollup
from errors.mobile.rollups import SERVER_LOG_WAIT
from errors.registry.taxonomy import Taxonomy
from errors.reporting.alerts.groups import about_group, awaiting_alerts, muted_groups
from errors.reporting.alerts.impact import Scope, alerting_series, logs_since
from errors.reporting.alerts.kinds import AlertKind, Finding, key_in
from errors.reporting.alerts.models import Alert, AlertSettings

WINDOW = timedelta(minutes=10)
BASELINE = timedelta(hours=24)


def group_spikes(application: Application) -> Iterator[Finding]:
    """Groups far above their usual rate in one environment. A group newer than the window has none."""
    rules = AlertSettings.of(application)
    now = timezone.now()
    start = floor_to(now - WINDOW, MINUTE)
    rollups = Rollup.objects.filter(
        application=application, series__from_replay=False, series__is_noise=False
    )
    recent = _by_scope(rollups.filter(covering(start, now)))
    if not (busy := [scope for scope, logs in recent.items() if logs >= rules.spike_least_logs]):
        return
    ids = {group_id for group_id, _ in busy} - muted_groups()
    unresolved = Triage.objects.filter(pk__in=ids).exclude(status=Status.RESOLVED)
    rows = unresolved.select_related("group").defer("group__title").in_bulk()
    # A new group or a regression is told first, so that its spike can join that message.
    untold = awaiting_alerts()
    earlier = _by_scope(rollups.filter(covering(start - BASELINE, start), series__group__in=ids))
    frozen = _open_baselines(application, AlertKind.SPIKE)
    taxonomy = Taxonomy.of(application)
    for scope in busy:
        group_id, environment = scope
        if group_id not in rows or environment not in rows[group_id].environments:
            continue
        usual = frozen.get(key_in(environment, group_id))
        is_open = usual is not None
        if usual is None:
            usual = _usual(scope, earlier[scope], start)
        least = max(rules.spike_least_logs, round(rules.spike_factor * usual))
        if recent[scope] >= least and (
            is_open or (group_id not in untold and _has_live_logs(scope, start, least))
        ):
            facts = {"logs": recent[scope], "usual": round(usual, 1)}
            yield about_group(application, rows[group_id].group, taxonomy, environment, start, **facts)


def mobile_spikes(application: Application) -> Iterator[Finding]:
    """A spike in the app's own failures. Backend failures alert by group; network and device ones never."""
    rules = AlertSettings.of(application)
    end = timezone.now() - SERVER_LOG_WAIT
    start = floor_to(end - WINDOW, MINUTE)
    rollups = FacetRollup.objects.filter(application=application, facet="environment", cause=Cause.APP)
    recent, earlier = (
        _by_environment(rollups.filter(covering(*period)))
        for period in ((start, end), (start - BASELINE, start))
    )
    frozen = _open_baselines(application, AlertKind.MOBILE_SPIKE)
    link = f"{public_link(application, 'mobile-logs')}?cause={Cause.APP}"
    for environment, logs in recent.items():
        key = key_in(environment)
        usual = frozen.get(key, earlier[environment] / (BASELINE / WINDOW))
        if logs >= max(rules.spike_least_logs, rules.spike_factor * usual):
            yield Finding(link, {"logs": logs, "usual": round(usual, 1)}, key=key, environment=environment)


def _by_scope(rollups: QuerySet[Rollup]) -> Counter[Scope]:
    sums: Counter[Scope] = Counter()
    for group_id, spelling, logs in rollups.values_list("series__group_id", "series__environment").annotate(
        Sum("logs")
    ):
        sums[group_id, environment_of(spelling)] += int(logs)
    return sums


def _by_environment(rollups: QuerySet[FacetRollup]) -> Counter[str]:
    sums: Counter[str] = Counter()
    for spelling, logs in rollups.values_list("value").annotate(Sum("logs")):
        sums[environment_of(spelling)] += int(logs)
    return sums


def _usual(scope: Scope, earlier_logs: int, start: datetime) -> float:
    """Logs in one window, over as much of the baseline as the group has been failing for."""
    if not earlier_logs:
        return 0
    first = LogSeries.objects.filter(pk__in=alerting_series([scope])).aggregate(at=Min("first_seen"))["at"]
    return earlier_logs / (min(max(start - (first or start), MINUTE), BASELINE) / WINDOW)


def _open_baselines(application: Application, kind: AlertKind) -> dict[str, float]:
    """Each open alert's first baseline. Recomputing it would make a long spike look normal."""
    alerts = Alert.objects.filter(application=application, kind=kind, closed_at=None)
    return dict(alerts.values_list("key", "facts__usual"))


def _has_live_logs(scope: Scope, since: datetime, least: int) -> bool:
    """Whether enough of the logs came live. The roll-ups also count imported ones, which must not alert."""
    logs = logs_since(alerting_series([scope]), since)
    return logs.exclude(source=Source.FILE).values("pk")[:least].count() == least
