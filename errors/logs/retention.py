"""What goes with expired logs. Groups and series stay, because they hold totals that must never fall."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Min, Q

from errors.access.models import Application
from errors.core.batches import delete_some
from errors.logs.models import ErrorLog, FeedEntry, RecoveryRollup, RecoveryState, Rollup
from errors.logs.rollups import DAY, SPAN_SECONDS, floor_to


def counts_kept_from(before: datetime) -> datetime:
    """Counts outlive their logs by one more retention period, so that every period has a previous one."""
    return before - timedelta(days=settings.RETENTION_DAYS)


def expire(before: datetime) -> bool:
    more = delete_some(FeedEntry.objects.filter(received_to__lt=before))
    # A held request is still owed to its user, and the dashboard counts it from here.
    settled = Q(logs=0) | ~Q(state__in=[RecoveryState.UNRECOVERED, RecoveryState.IN_DOUBT])
    for application in Application.objects.all():
        # Counts go by when a log happened, which may be years before an import brought it.
        oldest = ErrorLog.objects.filter(application=application).aggregate(at=Min("timestamp"))["at"]
        horizon = floor_to(min(counts_kept_from(before), oldest or before), DAY)
        old = Q(application=application, span_seconds__in=SPAN_SECONDS, bucket__lt=horizon)
        more |= delete_some(Rollup.objects.filter(old))
        more |= delete_some(RecoveryRollup.objects.filter(old, settled))
    return more
