"""Drops the logs that are past retention, then whatever else each package keeps by time."""

import logging
import time
from datetime import date, datetime, timedelta

from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.utils import timezone
from psycopg import errors, sql

from errors.core.contributions import contributed
from errors.core.sql import load_sql, lock_until_commit
from errors.logs.feeds import feed_names
from errors.logs.models import ErrorLog, FeedEntry
from errors.logs.partitions import day_bounds, partition_days, partition_name
from errors.loki.feeds import LOKI
from errors.privacy.models import Holding

LOCK_TIMEOUT = "250ms"
HOLD_BATCH = 2000
RUN_SECONDS = 3

logger = logging.getLogger(__name__)


def first_day_kept() -> date:
    return timezone.now().date() - timedelta(days=settings.RETENTION_DAYS)


def expired_days() -> list[date]:
    first = first_day_kept()
    return [day for day in partition_days() if day < first]


def readers() -> list[str]:
    """The feeds that must see every log. An outage of Loki must not extend retention."""
    return sorted(set(feed_names()) - {LOKI.name})


def feeds_behind(day: date) -> list[str]:
    unread = FeedEntry.objects.filter(feed__in=readers(), received_from__lt=day_bounds(day)[1])
    return sorted(unread.values_list("feed", flat=True).distinct())


def apply_retention() -> bool:
    """Does a few seconds of work, and says whether there is more. Every step may be repeated."""
    deadline = time.monotonic() + RUN_SECONDS
    for day in expired_days():
        if feeds_behind(day):
            break
        if not _hold_until(day, deadline):
            return True
        if not _drop(day):
            break
    # What belongs to a partition that is still here stays with it.
    return _expire(day_bounds(min([first_day_kept(), *expired_days()]))[0])


def _hold_until(day: date, deadline: float) -> bool:
    """Says whether every log of the day has been offered for holding."""
    progress, _ = Holding.objects.get_or_create(day=day)
    while last_id := _hold_batch(day, progress.after_id):
        progress.after_id = last_id
        Holding.objects.filter(day=day).update(after_id=last_id)
        if time.monotonic() > deadline:
            return False
    # A dismissal may have been undone since its batch. This pass has next to nothing to copy, so it is quick.
    last_id = 0
    while last_id := _hold_batch(day, last_id):
        pass
    return True


def _hold_batch(day: date, after_id: int) -> int:
    """Returns the last id of the batch, or 0 when none is left."""
    start, end = day_bounds(day)
    logs = ErrorLog.objects.filter(received_at__gte=start, received_at__lt=end, pk__gt=after_id)
    ids = list(logs.order_by("pk").values_list("pk", flat=True)[:HOLD_BATCH])
    if not ids:
        return 0
    for hold in contributed("retention", "hold"):
        hold(logs.filter(pk__lte=ids[-1]))
    return ids[-1]


def _drop(day: date) -> bool:
    statement = sql.SQL(load_sql(__package__, "drop_partition")).format(
        name=sql.Identifier(partition_name(day)), lock_timeout=LOCK_TIMEOUT
    )
    try:
        with transaction.atomic():
            lock_until_commit("partitions")
            Holding.objects.filter(day=day).delete()
            if day not in partition_days():
                return True
            with connection.cursor() as cursor:
                cursor.execute(statement.as_string())
    except OperationalError as error:
        if not isinstance(error.__cause__, errors.LockNotAvailable):
            raise
        logger.info("The logs of %s are in use, and will be dropped later.", day)
        return False
    return True


def _expire(before: datetime) -> bool:
    more = [expire(before) for expire in contributed("retention", "expire")]
    return any(more)
