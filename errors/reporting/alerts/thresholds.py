"""Finds business metrics that are past a threshold."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from urllib.parse import urlencode

from django.utils import timezone

from errors.base.access.models import Application
from errors.base.web.scope import public_link
from errors.logs.environments import EVERY
from errors.reporting.alerts.kinds import AlertKind, Finding
from errors.reporting.alerts.models import Alert, Direction, Threshold
from errors.reporting.metrics.attempts import metric_environment
from errors.reporting.metrics.evaluation import evaluate
from errors.reporting.metrics.readings import Unit


def passed_thresholds(application: Application) -> Iterator[Finding]:
    now = timezone.now()
    alerts = Alert.objects.filter(application=application, kind=AlertKind.METRIC, closed_at=None)
    for threshold in Threshold.objects.filter(application=application).select_related("metric"):
        metric, key = threshold.metric, str(threshold.pk)
        link = public_link(application, "admin:insights_metric_report", metric.slug)
        chosen = metric_environment(application, threshold.environment)
        reading = evaluate(metric, now - timedelta(minutes=threshold.window_minutes), now, chosen)
        value = reading.value_in(threshold.unit)
        about = Finding(
            f"{link}?{urlencode({'environment': chosen.chosen})}" if threshold.environment else link,
            key=key,
            team=threshold.team,
            environment="" if chosen.chosen == EVERY else chosen.chosen,
        )
        if value is None:
            # A service that has stopped reporting its attempts has not recovered.
            if threshold.unit != Unit.SECONDS and (alert := alerts.filter(key=key).first()):
                yield replace(about, facts=alert.facts)
        elif _is_past(float(value), threshold):
            facts: dict[str, str | float] = {
                "metric": metric.name,
                "value": float(value),
                "threshold": threshold.value,
                "unit": threshold.unit,
                "currency": metric.currency,
                "minutes": threshold.window_minutes,
            }
            yield replace(about, facts=facts)


def _is_past(value: float, threshold: Threshold) -> bool:
    return value > threshold.value if threshold.direction == Direction.ABOVE else value < threshold.value
