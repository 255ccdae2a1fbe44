from django.db import models

from errors.base.access.models import Application
from errors.reporting.metrics.models import Metric


class ExportedSeries(models.Model):
    """A pair of labels that has a series of its own. See `capping`."""

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    family = models.TextField()
    # A code or a service.
    name = models.TextField()
    endpoint = models.TextField()
    # Added to the stored counts: what was exported as overflow stays there when its pair is admitted later,
    # and what a series exported before it gave way does not join the overflow.
    carried = models.BigIntegerField(default=0)
    # Of an overflow series: the value last exported.
    exported = models.BigIntegerField(default=0)

    class Meta:
        db_table = "exported_series"
        indexes = [models.Index(fields=["application", "family"], name="exported_by_family")]


class MetricSample(models.Model):
    """A business metric's latest known value, worked out ahead so that a scrape only reads it."""

    metric = models.OneToOneField(Metric, models.CASCADE, primary_key=True, related_name="+")
    taken_at = models.DateTimeField()
    value = models.FloatField()
    unit = models.TextField()

    class Meta:
        db_table = "metric_sample"
