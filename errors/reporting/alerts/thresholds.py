"""Finds business metrics that are past a threshold."""

from collections.abc import Iterator
from datetime import timedelta

from django.utils import timezone

from errors.base.access.models import Application
from errors.base.web.scope import public_link
from errors.reporting.alerts.kinds import AlertKind, Finding
from errors.reporting.alerts.models import Alert, Direction, Threshold
from errors.reporting.metrics.evaluation import evaluate
from errors.reporting.metrics.readings import Unit
from errors.reporting.metrics.standard import MetricKind


def passed_thresholds(application: Application) -> Iterator[Finding]:
    now = timezone.now()
    alerts = Alert.objects.filter(application=application, kind=AlertKind.METRIC, closed_at=None)
    for threshold in Threshold.objects.filter(application=application).select_related("metric"):
        metric, key = threshold.metric, str(threshold.pk)
        link = public_link(application, "admin:insights_metric_report", metric.slug)
        reading = evaluate(metric, now - timedelta(minutes=threshold.window_minutes), now)
        if reading.value is None:
            # A service that has stopped reporting its attempts has not recovered.
            if metric.kind in (MetricKind.SUCCESS, MetricKind.RATE) and (
                alert := alerts.filter(key=key).first()
            ):
                yield Finding(link, alert.facts, key=key, team=threshold.team)
        elif _is_past(float(reading.value), threshold):
            facts: dict[str, str | float] = {
                "metric": metric.name,
                "value": float(reading.value),
                "threshold": threshold.value,
                "unit": Unit(reading.unit).value,
                "currency": metric.currency,
                "minutes": threshold.window_minutes,
            }
            yield Finding(link, facts, key=key, team=threshold.team)


def _is_past(value: float, threshold: Threshold) -> bool:
    return value > threshold.value if threshold.direction == Direction.ABOVE else value < threshold.value
