"""What goes with expired logs. Groups and series stay, because they hold totals that must never fall."""

from datetime import datetime, timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Min, OuterRef, Q
from django.utils import timezone

from errors.base.access.models import Application
from errors.base.core.batches import delete_some
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.feeds import FEEDS
from errors.logs.models import (
    ErrorLog,
    FeedEntry,
    LogGroup,
    LogSeries,
    NoReplay,
    RecoveryRollup,
    RecoveryState,
    Rollup,
)
from errors.logs.partitions import create_partitions, day_bounds
from errors.logs.rollups import DAY, SPAN_SECONDS, floor_to
from errors.logs.setaside.models import SetAsideLog

TITLE_BATCH = 500
HOLD_BATCH = 100


def counts_kept_from(before: datetime) -> datetime:
    """Counts outlive their logs by one more retention period, so that every period has a previous one."""
    return before - timedelta(days=settings.RETENTION_DAYS)


def expire(before: datetime) -> bool:
    more = delete_some(FeedEntry.objects.filter(received_to__lt=before))
    # A held request is still owed to its user, and the dashboard counts it from here.
    settled = Q(logs=0) | ~Q(state__in=[RecoveryState.UNRECOVERED, RecoveryState.IN_DOUBT])
    more |= _forget_titles(before)
    for application in Application.objects.all():
        # Counts go by when a log happened, which may be years before an import brought it.
        oldest = ErrorLog.objects.filter(application=application).aggregate(at=Min("timestamp"))["at"]
        horizon = floor_to(min(counts_kept_from(before), oldest or before), DAY)
        old = Q(application=application, span_seconds__in=SPAN_SECONDS, bucket__lt=horizon)
        more |= delete_some(Rollup.objects.filter(old))
        more |= delete_some(RecoveryRollup.objects.filter(old, settled))
    return more


@transaction.atomic
def _forget_titles(before: datetime) -> bool:
    """A title is made of a message, so it goes with the group's last log. A new log brings it back."""
    logs = ErrorLog.objects.filter(series=OuterRef("pk")).exclude(no_replay=NoReplay.ERASED)
    in_use = LogSeries.objects.filter(Exists(logs), origin=OuterRef("pk"))
    unused = LogGroup.objects.filter(~Exists(in_use), last_seen__lt=before + MAX_CLOCK_LEAD).exclude(title="")
    locked = list(unused.select_for_update(skip_locked=True).values_list("pk", flat=True)[:TITLE_BATCH])
    # Asked again under the lock, since a log may have come meanwhile.
    unused.filter(pk__in=locked).update(title="")
    return len(locked) == TITLE_BATCH


@transaction.atomic
def hold_set_aside(start: datetime, end: datetime) -> bool:
    """Moves the logs that replay has yet to read out of a partition that is about to be dropped.

    They go to the oldest day that is kept, where erasure and key rotation still find them.
    """
    keeping = [feed.name for feed in FEEDS if not feed.expires]
    expiring = SetAsideLog.objects.filter(received_at__gte=start, received_at__lt=end)
    needed = expiring.filter(feed__in=keeping)
    # One that is back in its feed must stay where the feed's entry says that it is.
    resting = needed.exclude(retry_at=None).select_for_update(skip_locked=True)
    if rows := list(resting[:HOLD_BATCH]):
        day = max(timezone.now().date() - timedelta(days=settings.RETENTION_DAYS), end.date())
        create_partitions([day])
        logs = ErrorLog.objects.filter(received_at__gte=start, received_at__lt=end)
        logs.filter(id__in=[row.log_id for row in rows]).update(received_at=day_bounds(day)[0])
        needed.filter(pk__in=[row.pk for row in rows]).update(received_at=day_bounds(day)[0])
    return needed.exists()


def expire_set_aside(before: datetime) -> bool:
    return delete_some(SetAsideLog.objects.filter(received_at__lt=before))
