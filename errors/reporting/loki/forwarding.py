"""Gives each log its stream and time in Loki."""

from collections.abc import Iterator
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from errors.base.core.times import EPOCH
from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog
from errors.reporting.forwarding import Forwarder
from errors.reporting.loki.entries import FIELDS, Labels, lines_of
from errors.reporting.loki.pushing import Entry, push

# Loki refuses entries over 7 days old, so older logs get this age. With "now", it would refuse the rest of
# the backlog as out of order.
OLDEST_STAMP = timedelta(days=6)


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


def _size(entry: Entry) -> int:
    return len(entry.line.encode()) + len(entry.correlation_id.encode())


LOKI = Forwarder(Feed("loki", expires=True), "LOKI_URL", _entries, _size, push)
