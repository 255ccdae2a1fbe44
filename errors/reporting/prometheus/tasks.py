from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from errors.base.core.outbound import get
from errors.base.scheduling.health import background_health
from errors.base.scheduling.queues import Queue
from errors.base.scheduling.tasks import periodic
from errors.reporting.metrics.attempts import metric_environment
from errors.reporting.metrics.evaluation import evaluate
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.readings import Unit
from errors.reporting.prometheus.models import MetricSample

WINDOW = timedelta(hours=24)
# With the workers down, no figure is better than an old one.
SAMPLE_LASTS = timedelta(minutes=10)


class HeartbeatRefusedError(Exception):
    pass


@periodic(seconds=30, queue=Queue.ALERTS)
def heartbeat() -> None:
    """Tells an outside monitor that PostgreSQL, Redis, a scheduler and a worker are all running."""
    # This job's queue may move while another one stands still.
    if settings.HEARTBEAT_URL and not background_health().worker_stalled:
        answer = get(settings.HEARTBEAT_URL)
        if not answer.ok:
            raise HeartbeatRefusedError(f"ERRATA_HEARTBEAT_URL answered {answer.status}.")


@periodic(seconds=60)
def sample_metrics() -> None:
    for metric in Metric.objects.select_related("application"):
        now = timezone.now()
        reading = evaluate(metric, now - WINDOW, now, metric_environment(metric.application, None))
        unit = metric.currency if reading.unit == Unit.MONEY else reading.unit
        with transaction.atomic():
            # The lock holds off another run, and a deletion of the metric.
            still_there = Metric.objects.select_for_update(no_key=True).filter(pk=metric.pk).exists()
            MetricSample.objects.filter(metric=metric).delete()
            if still_there and reading.value is not None:
                MetricSample.objects.create(metric=metric, taken_at=now, value=reading.value, unit=unit)
