"""Drops the logs that are past retention, then whatever else each package keeps by time."""

import logging
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.utils import timezone
from psycopg import errors, sql

from errors.base.core.batches import delete_some
from errors.base.core.extensions import ExtensionPoint
from errors.base.core.sql import load_sql, lock_until_commit
from errors.ingest.models import ErasedId
from errors.logs.feeds import feed_names
from errors.logs.models import FeedEntry
from errors.logs.partitions import day_bounds, partition_days, partition_name
from errors.privacy.models import Erasure
from errors.reporting.loki.forwarding import LOKI
from errors.reporting.opensearch.forwarding import OPENSEARCH

LOCK_TIMEOUT = "250ms"
RUN_SECONDS = 3

# Each does a batch and says whether there may be more. A holder saves what must outlive a day's logs.
HOLDERS: ExtensionPoint[Callable[[datetime, datetime], bool | None]] = ExtensionPoint(
    "holders of expiring logs"
)
EXPIRERS: ExtensionPoint[Callable[[datetime], bool | None]] = ExtensionPoint("steps of retention")

logger = logging.getLogger(__name__)


def first_day_kept() -> date:
    return timezone.now().date() - timedelta(days=settings.RETENTION_DAYS)


def expired_days() -> list[date]:
    first = first_day_kept()
    return [day for day in partition_days() if day < first]


def readers() -> list[str]:
    """The feeds that must see every log. An outage of Loki or OpenSearch must not extend retention."""
    return sorted(set(feed_names()) - {LOKI.feed.name, OPENSEARCH.feed.name})


def feeds_behind(day: date) -> list[str]:
    unread = FeedEntry.objects.filter(feed__in=readers(), received_from__lt=day_bounds(day)[1])
    return sorted(unread.values_list("feed", flat=True).distinct())


def apply_retention() -> bool:
    """Does a few seconds of work, and says whether there is more. Every step may be repeated."""
    deadline = time.monotonic() + RUN_SECONDS
    for day in expired_days():
        if feeds_behind(day):
            break
        while _hold(day):
            if time.monotonic() > deadline:
                return True
        if not _drop(day):
            break
    # What belongs to a partition that is still here stays with it.
    return _expire(day_bounds(min([first_day_kept(), *expired_days()]))[0])


def _hold(day: date) -> bool:
    more = [hold(*day_bounds(day)) for hold in HOLDERS]
    return any(more)


def _drop(day: date) -> bool:
    statement = sql.SQL(load_sql(__package__, "drop_partition")).format(
        name=sql.Identifier(partition_name(day)), lock_timeout=LOCK_TIMEOUT
    )
    try:
        with transaction.atomic():
            lock_until_commit("retention")
            if day not in partition_days():
                return True
            # An operation may have been reopened since the last batch.
            if feeds_behind(day) or _hold(day):
                return False
            lock_until_commit("partitions")
            with connection.cursor() as cursor:
                cursor.execute(statement.as_string())
    except OperationalError as error:
        if not isinstance(error.__cause__, errors.LockNotAvailable):
            raise
        logger.info("The logs of %s are in use, and will be dropped later.", day)
        return False
    return True


def _expire(before: datetime) -> bool:
    more = [expire(before) for expire in EXPIRERS]
    return any(more)


def expire_erased_ids(before: datetime) -> bool:
    """The hashes of erased ids go when the logs of that day would have."""
    Erasure.objects.filter(finished_at__lt=before, digest__isnull=False).update(digest=None)
    return delete_some(ErasedId.objects.filter(erased_at__lt=before))
