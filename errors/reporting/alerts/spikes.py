"""Finds what fails much more often than it usually does."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import QuerySet, Sum
from django.utils import timezone

from errors.base.access.models import Application
from errors.base.web.scope import public_link
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.models import ErrorLog, LogGroup, LogSeries, Rollup, Source
from errors.logs.rollups import MINUTE, covering, floor_to
from errors.mobile.models import Cause, FacetRollup
from errors.mobile.rollups import SERVER_LOG_WAIT
from errors.registry.taxonomy import Taxonomy
from errors.reporting.alerts.groups import about_group, muted_groups
from errors.reporting.alerts.kinds import AlertKind, Finding
from errors.reporting.alerts.models import Alert, AlertSettings

WINDOW = timedelta(minutes=10)
BASELINE = timedelta(hours=24)


def group_spikes(application: Application) -> Iterator[Finding]:
    """Groups far above their usual rate. Skips those too new for a baseline: they alert as new groups."""
    rules = AlertSettings.of(application)
    now = timezone.now()
    start = floor_to(now - WINDOW, MINUTE)
    rollups = Rollup.objects.filter(application=application, series__from_replay=False)
    recent = _by_group(rollups.filter(covering(start, now)), at_least=rules.spike_least_logs)
    busy = LogGroup.objects.filter(pk__in=recent.keys() - muted_groups(), first_seen__lte=start - WINDOW)
    if not (groups := list(busy.defer("title"))):
        return
    earlier = _by_group(rollups.filter(covering(start - BASELINE, start), series__group__in=groups))
    frozen = _open_baselines(application, AlertKind.SPIKE)
    taxonomy = Taxonomy.of(application)
    for group in groups:
        windows = min(start - group.first_seen, BASELINE) / WINDOW
        usual = frozen.get(str(group.pk), earlier.get(group.pk, 0) / windows)
        least = max(rules.spike_least_logs, round(rules.spike_factor * usual))
        if recent[group.pk] >= least and (str(group.pk) in frozen or _has_live_logs(group, start, least)):
            yield about_group(application, group, taxonomy, logs=recent[group.pk], usual=round(usual, 1))


def mobile_spikes(application: Application) -> Iterator[Finding]:
    """A spike in the app's own failures. Backend failures alert by group; network and device ones never."""
    rules = AlertSettings.of(application)
    end = timezone.now() - SERVER_LOG_WAIT
    start = floor_to(end - WINDOW, MINUTE)
    rollups = FacetRollup.objects.filter(application=application, facet="platform", cause=Cause.APP)
    logs, earlier = (
        int(rollups.filter(covering(*period)).aggregate(logs=Sum("logs"))["logs"] or 0)
        for period in ((start, end), (start - BASELINE, start))
    )
    usual = _open_baselines(application, AlertKind.MOBILE_SPIKE).get("", earlier / (BASELINE / WINDOW))
    if logs >= max(rules.spike_least_logs, rules.spike_factor * usual):
        link = f"{public_link(application, 'mobile-logs')}?cause={Cause.APP}"
        yield Finding(link, {"logs": logs, "usual": round(usual, 1)})


def _by_group(rollups: QuerySet[Rollup], *, at_least: int = 0) -> dict[int, int]:
    sums = rollups.values_list("series__group_id").annotate(total=Sum("logs")).filter(total__gte=at_least)
    return {group_id: int(total) for group_id, total in sums}


def _open_baselines(application: Application, kind: AlertKind) -> dict[str, float]:
    """Each open alert's first baseline. Recomputing it would make a long spike look normal."""
    alerts = Alert.objects.filter(application=application, kind=kind, closed_at=None)
    return dict(alerts.values_list("key", "facts__usual"))


def _has_live_logs(group: LogGroup, since: datetime, least: int) -> bool:
    """Whether enough of the logs came live. The roll-ups also count imported ones, which must not alert."""
    logs = ErrorLog.objects.filter(
        series__in=list(
            LogSeries.objects.filter(group=group, from_replay=False).values_list("pk", flat=True)
        ),
        timestamp__gte=since,
        received_at__gte=since - MAX_CLOCK_LEAD,
    )
    return logs.exclude(source=Source.FILE).values("pk")[:least].count() == least
