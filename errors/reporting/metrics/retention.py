"""Old attempts go with the roll-ups of their failures. The totals in AttemptSeries stay."""

from datetime import datetime

from errors.base.access.models import Application
from errors.base.core.batches import delete_some
from errors.logs.retention import counts_kept_from
from errors.logs.rollups import DAY, SPAN_SECONDS, floor_to
from errors.reporting.metrics.models import AttemptRollup


def expire(before: datetime) -> bool:
    """Never later than the failures: attempts that outlived them would all look like successes."""
    # Naming every application and span lets the primary key find the rows.
    old = AttemptRollup.objects.filter(
        application__in=list(Application.objects.values_list("pk", flat=True)),
        span_seconds__in=SPAN_SECONDS,
        bucket__lt=floor_to(counts_kept_from(before), DAY),
    )
    return delete_some(old)
