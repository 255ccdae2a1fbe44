"""The series about failures, attempts and the portal's own health."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import chain

from django.db.models import Count, QuerySet, Sum
from django.utils import timezone
from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from errors.base.access.models import Application
from errors.base.scheduling.health import background_health
from errors.ingest.models import QuarantinedRecord
from errors.logs.feeds import feed_names
from errors.logs.models import LogSeries, Rollup
from errors.logs.rollups import HOUR, covering, floor_to
from errors.logs.routes import without_prefix
from errors.logs.setaside.models import SetAsideLog
from errors.mobile.models import Cause, CauseTotal
from errors.registry.live import live_version
from errors.registry.taxonomy import Taxonomy
from errors.reporting.metrics.models import AttemptRollup, AttemptSeries
from errors.reporting.prometheus.capping import OTHER, WHOLE_CAP, Counts, Pair, capped
from errors.reporting.prometheus.families import counter, gauge
from errors.reporting.prometheus.models import MetricSample
from errors.reporting.prometheus.tasks import SAMPLE_LASTS

# How much of the cap may be in use for each of these still to get a series. The rest is kept back.
ROOM_FOR_DECLARED, ROOM_FOR_REGISTERED, ROOM_FOR_UNKNOWN = WHOLE_CAP, 0.75, 0.5
# What counts as lately, when a quiet series gives way to a busy one.
RECENT = timedelta(hours=24)


def error_events(application: Application) -> Iterator[Metric]:
    taxonomy = Taxonomy.of(application)
    codes = taxonomy.content.codes
    declared = {
        Pair(name, without_prefix(endpoint, application.path_prefix))
        for name, code in codes.items()
        for endpoint in code.endpoints
        if "*" not in endpoint
    }

    def room(pair: Pair) -> float:
        if pair.name not in codes:
            return ROOM_FOR_UNKNOWN
        return ROOM_FOR_DECLARED if pair.endpoint == OTHER or pair in declared else ROOM_FOR_REGISTERED

    def label(code: str, number: int | None) -> str:
        return OTHER if code == OTHER else "none" if number is None else str(number)

    stored = LogSeries.objects.filter(application=application).values_list("error_code", "route")
    # Declared series start at zero, so that rate() sees their first failure.
    counts = chain(((*pair, 0) for pair in declared), stored.annotate(Sum("logs")))
    recent = _recent(Rollup.objects.filter(application=application), "error_code", "logs")
    values = {
        (label(code, taxonomy.domain(code)), label(code, taxonomy.layer(code)), code, endpoint): value
        for (code, endpoint), value in capped(application, "errors", counts, room=room, recent=recent).items()
    }
    labels = ("domain", "layer", "error_code", "endpoint")
    yield counter(application, "error_events", "Server logs stored.", values, *labels)


def business(application: Application) -> Iterator[Metric]:
    reported = AttemptSeries.objects.filter(application=application).values_list(
        "service_name", "route", "attempts"
    )
    attempts = capped(
        application,
        "attempts",
        reported,
        room=lambda pair: ROOM_FOR_DECLARED if pair.endpoint == OTHER else ROOM_FOR_REGISTERED,
        recent=_recent(AttemptRollup.objects.filter(application=application), "service_name", "attempts"),
    )
    yield counter(application, "errata_attempts", "Attempts reported.", attempts, "service_name", "endpoint")

    causes = dict.fromkeys(Cause.values, 0)
    causes.update(CauseTotal.objects.filter(application=application).values_list("cause", "logs"))
    yield counter(application, "errata_mobile_logs", "Mobile logs stored, by likely cause.", causes, "cause")

    fresh = MetricSample.objects.filter(
        metric__application=application, taken_at__gt=timezone.now() - SAMPLE_LASTS
    )
    values = {(slug, unit): value for slug, unit, value in fresh.values_list("metric__slug", "unit", "value")}
    meaning = "A business metric over the last 24 hours. Absent while unknown."
    yield gauge(application, "errata_business_metric", meaning, values, "metric", "unit")


def _recent(rollups: QuerySet, name: str, count: str) -> Counts:
    lately = rollups.filter(covering(floor_to(timezone.now() - RECENT, HOUR)))
    counts: Counts = lately.values_list(f"series__{name}", "series__route").annotate(total=Sum(count))
    return counts


def portal(application: Application) -> Iterator[Metric]:
    quarantined = QuarantinedRecord.objects.filter(application=application).count()
    yield gauge(application, "errata_quarantined_records", "Records in quarantine.", quarantined)
    set_aside = dict.fromkeys(feed_names(), 0)
    set_aside.update(
        SetAsideLog.objects.filter(application=application).values_list("feed").annotate(Count("id"))
    )
    yield gauge(
        application, "errata_set_aside_logs", "Logs that a feed's reader failed on.", set_aside, "feed"
    )
    version = live_version(application.pk)
    published = {version: 1} if version else {}
    yield gauge(application, "errata_directory_info", "The published directory.", published, "version")

    health = background_health()
    yield GaugeMetricFamily(
        "errata_scheduler_heartbeat_timestamp_seconds",
        "When a scheduler last reported in; 0 if none ever has.",
        health.scheduler_seen_at.timestamp() if health.scheduler_seen_at else 0,
    )
    yield GaugeMetricFamily(
        "errata_periodic_overdue_seconds",
        "How long the oldest due periodic job has waited for a worker.",
        health.overdue.total_seconds(),
    )
    yield GaugeMetricFamily(
        "errata_periodic_failing_jobs", "Periodic jobs whose last run raised.", len(health.failing_jobs)
    )
