"""A log that replay has yet to read must outlive its partition, which is dropped on time all the same."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from errors.base.core.batches import delete_some
from errors.logs.feeds import FEEDS
from errors.logs.models import ErrorLog
from errors.logs.partitions import create_partitions, day_bounds
from errors.logs.setaside.models import SetAsideLog

BATCH = 100


@transaction.atomic
def hold(start: datetime, end: datetime) -> bool:
    """Moves such logs to the oldest day that is kept, where erasure and key rotation still find them."""
    keeping = [feed.name for feed in FEEDS if not feed.expires]
    expiring = SetAsideLog.objects.filter(received_at__gte=start, received_at__lt=end)
    needed = expiring.filter(feed__in=keeping)
    # One that is back in its feed must stay where the feed's entry says that it is.
    resting = needed.exclude(retry_at=None).select_for_update(skip_locked=True)
    if rows := list(resting[:BATCH]):
        day = max(timezone.now().date() - timedelta(days=settings.RETENTION_DAYS), end.date())
        create_partitions([day])
        logs = ErrorLog.objects.filter(received_at__gte=start, received_at__lt=end)
        logs.filter(id__in=[row.log_id for row in rows]).update(received_at=day_bounds(day)[0])
        needed.filter(pk__in=[row.pk for row in rows]).update(received_at=day_bounds(day)[0])
    return needed.exists()


def expire(before: datetime) -> bool:
    return delete_some(SetAsideLog.objects.filter(received_at__lt=before))
