"""Hands every new log to background readers exactly once.

Ingest writes an entry for each reader in the logs' own transaction. Unlike a cursor over ids or times, that
cannot skip a commit that lands late. A package lists its readers as `FEEDS` in its `feeds` module.
"""

from collections.abc import Callable
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet

from errors.core.contributions import contributed_items
from errors.core.sql import lock_until_commit
from errors.logs.models import ErrorLog, FeedEntry

# Few enough that PostgreSQL does not stop to compress the ids.
LOGS_PER_ENTRY = 200


@dataclass(frozen=True)
class Feed:
    name: str

    def waiting(self) -> QuerySet[FeedEntry]:
        return FeedEntry.objects.filter(feed=self.name).order_by("id")

    @transaction.atomic
    def read(self, handle: Callable[[QuerySet[ErrorLog]], object], *, limit: int = 2000) -> bool:
        """Gives `handle` about `limit` logs, oldest first, and says whether more are waiting.

        One reader runs at a time. Its writes commit with the feed's progress, and an exception undoes both.
        """
        lock_until_commit(f"feed {self.name}")
        sizes = list(self.waiting().values_list("id", "log_ids__len")[: limit + 1])
        taken, count = [], 0
        for entry_id, size in sizes:
            if count >= limit:
                break
            taken.append(entry_id)
            count += size
        entries = FeedEntry.objects.filter(id__in=taken)
        if taken:
            starts, ends, id_lists = zip(
                *entries.values_list("received_from", "received_to", "log_ids"), strict=True
            )
            ids = [log_id for log_ids in id_lists for log_id in log_ids]
            handle(
                ErrorLog.objects.filter(received_at__range=(min(starts), max(ends)), id__in=ids).order_by(
                    "id"
                )
            )
            entries.delete()
        return len(taken) < len(sizes)


def feed_names() -> list[str]:
    return [feed.name for feed in contributed_items("feeds", "FEEDS")]
