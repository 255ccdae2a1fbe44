from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from errors.insights.evaluation import evaluate
from errors.insights.models import Metric
from errors.insights.readings import Unit
from errors.monitoring.heartbeat import send_heartbeat
from errors.monitoring.models import MetricSample
from errors.scheduling.queues import Queue
from errors.scheduling.tasks import periodic

WINDOW = timedelta(hours=24)
# With the workers down, no figure is better than an old one.
SAMPLE_LASTS = timedelta(minutes=10)


@periodic(seconds=30, queue=Queue.ALERTS)
def heartbeat() -> None:
    send_heartbeat()


@periodic(seconds=60)
def sample_metrics() -> None:
    for metric in Metric.objects.select_related("application"):
        now = timezone.now()
        reading = evaluate(metric, now - WINDOW, now)
        unit = metric.currency if reading.unit == Unit.MONEY else reading.unit
        with transaction.atomic():
            # The lock holds off another run, and a deletion of the metric.
            still_there = Metric.objects.select_for_update(no_key=True).filter(pk=metric.pk).exists()
            MetricSample.objects.filter(metric=metric).delete()
            if still_there and reading.value is not None:
                MetricSample.objects.create(metric=metric, taken_at=now, value=reading.value, unit=unit)
