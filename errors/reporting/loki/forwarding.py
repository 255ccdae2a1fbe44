"""Moves logs from the feed to Loki. A failure leaves them in the feed."""

from collections.abc import Iterator
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from errors.base.core.times import EPOCH
from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog
from errors.reporting.loki.entries import FIELDS, Labels, lines_of
from errors.reporting.loki.pushing import Entry, push

LOKI = Feed("loki", expires=True)

# Escaping a line into the request can double it, and proxies commonly stop at 1 MB.
PUSH_BYTES = 400_000
LOGS_PER_READ, BYTES_PER_READ = 500, 8 * 1024**2
# Loki refuses entries over 7 days old, so older logs get this age. With "now", it would refuse the rest of
# the backlog as out of order.
OLDEST_STAMP = timedelta(days=6)


def forward() -> bool:
    """Forwards one batch. Returns whether more is waiting."""
    if settings.LOKI_URL:
        return LOKI.read(_send, limit=LOGS_PER_READ, max_bytes=BYTES_PER_READ)
    return LOKI.read(lambda logs: None, limit=100 * LOGS_PER_READ)


def _send(logs: QuerySet[ErrorLog]) -> None:
    batch: list[Entry] = []
    size = 0
    for entry in _entries(logs):
        length = len(entry.line.encode()) + len(entry.correlation_id.encode())
        if size + length > PUSH_BYTES:
            push(batch)
            batch, size = [], 0
        batch.append(entry)
        size += length
    if batch:
        push(batch)


def _entries(logs: QuerySet[ErrorLog]) -> Iterator[Entry]:
    rows = list(logs.order_by("received_at", "id").values("application_id", *FIELDS))
    labels = Labels()
    # Whole hours, so that a repeated push is identical and Loki drops it as a duplicate.
    oldest = (timezone.now() - OLDEST_STAMP).replace(minute=0, second=0, microsecond=0)
    for log in rows:
        stream = labels.of(log["application_id"], log["service_name"])
        nanoseconds = (max(log["received_at"], oldest) - EPOCH) // timedelta(microseconds=1) * 1000
        for part, line in enumerate(lines_of(log)):
            yield Entry(stream, nanoseconds + part, line, log["correlation_id"])
