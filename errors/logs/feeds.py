"""Hands every new log to background readers exactly once.

Ingest writes an entry for each reader in the logs' own transaction. Unlike a cursor over ids or times, that
cannot skip a commit that lands late.

A read that fails is tried again with half as many logs, until the one that causes it is alone and set aside.
"""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate

from django import db
from django.db import transaction
from django.db.models import Max, QuerySet
from django.utils import timezone

from errors.base.core.extensions import ExtensionPoint
from errors.base.core.failures import cause_of, is_outage
from errors.base.core.sql import try_lock_until_commit
from errors.logs.models import ErrorLog, FeedEntry, log_sizes
from errors.logs.setaside.models import FeedReader, SetAsideLog

# Few enough that PostgreSQL does not stop to compress the ids.
LOGS_PER_ENTRY = 200
# After a read that takes longer, the next one gets fewer logs.
READ_SECONDS = 5
# A reader locks its claim within this time. One that is older and unlocked belongs to a dead process.
CLAIM_GRACE = timedelta(seconds=2)
CATCH_UP_PAUSE_SECONDS = 0.02
FIRST_RETRY, MAX_RETRY = timedelta(seconds=10), timedelta(hours=6)

Handler = Callable[[QuerySet[ErrorLog]], object]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Head:
    """The oldest logs of a feed. They may end in the middle of the last entry."""

    entries: list[FeedEntry]
    ids: list[int]
    more: bool

    def logs(self) -> QuerySet[ErrorLog]:
        received = (
            min(entry.received_from for entry in self.entries),
            max(entry.received_to for entry in self.entries),
        )
        return ErrorLog.objects.filter(received_at__range=received, id__any=self.ids).order_by("id")

    def first(self, count: int) -> "_Head":
        starts = accumulate((len(entry.log_ids) for entry in self.entries), initial=0)
        entries = [entry for entry, start in zip(self.entries, starts, strict=False) if start < count]
        return _Head(entries, self.ids[:count], self.more or count < len(self.ids))

    def remove(self) -> None:
        *whole, last = self.entries
        if rest := last.log_ids[len(self.ids) - sum(len(entry.log_ids) for entry in whole) :]:
            FeedEntry.objects.filter(pk=last.pk).update(log_ids=rest)
        else:
            whole.append(last)
        FeedEntry.objects.filter(pk__any=[entry.pk for entry in whole]).delete()


@dataclass(frozen=True)
class Feed:
    name: str
    # Whether retention may drop a log that this feed has set aside. Otherwise the log is kept for it.
    expires: bool = False

    def waiting(self) -> QuerySet[FeedEntry]:
        return FeedEntry.objects.filter(feed=self.name).order_by("id")

    def read(self, handle: Handler, *, limit: int = 2000, max_bytes: int | None = None) -> bool:
        """Gives `handle` up to `limit` logs, oldest first, and says whether to call again at once.

        One reader runs at a time, and another gives up. Its writes commit with the feed's progress, and an
        exception undoes both. Only an outage is raised. One that reads logs' bodies should set `max_bytes`.
        """
        if not (claim := self._claim(limit, max_bytes)):
            return False
        reader, head = claim
        # Zero rows: this process froze, and another has taken over.
        claimed = FeedReader.objects.filter(feed=self.name, claimed_at=reader.claimed_at)
        began = time.monotonic()
        try:
            with transaction.atomic():
                # Erasure takes the second lock, to keep readers out.
                if not (claimed.select_for_update() and try_lock_until_commit(f"feed {self.name}")):
                    claimed.update(claimed_at=None)
                    return False
                handle(head.logs())
                head.remove()
                SetAsideLog.objects.filter(feed=self.name, retry_at=None, log_id__any=head.ids).delete()
                slow = time.monotonic() - began > READ_SECONDS
                claimed.update(claimed_at=None, max_logs=_halved(reader) if slow else _doubled(reader, limit))
        except Exception as error:
            if is_outage(error):
                with suppress(db.Error):
                    claimed.update(claimed_at=None)
                raise
            logger.exception("The %s feed failed on %s logs", self.name, len(head.ids))
            with transaction.atomic():
                if claimed.update(claimed_at=None, max_logs=_halved(reader)) and len(head.ids) == 1:
                    self._skip(head, cause_of(error))
            return True
        return head.more

    def catch_up(self, handle: Handler, *, limit: int, go_on: Callable[[], bool]) -> bool:
        """Returns once every log acknowledged so far is read, by anyone. False if `go_on` says no first."""
        newest = self.waiting().aggregate(id=Max("id"))["id"]
        unread = self.waiting().filter(id__lte=newest or 0)
        while unread.exists():
            if not go_on():
                return False
            if not self.read(handle, limit=limit) and unread.exists():
                time.sleep(CATCH_UP_PAUSE_SECONDS)
        return True

    def offer(self, logs: QuerySet[ErrorLog]) -> int:
        """Puts stored logs into the feed, and counts them."""
        count = last_id = 0
        rows = logs.order_by("id").values_list("id", "received_at")
        while batch := list(rows.filter(id__gt=last_id)[:LOGS_PER_ENTRY]):
            ids, times = zip(*batch, strict=True)
            FeedEntry.objects.create(
                feed=self.name, received_from=min(times), received_to=max(times), log_ids=list(ids)
            )
            count, last_id = count + len(ids), ids[-1]
        return count

    def set_aside(self, logs: QuerySet[ErrorLog], cause: str) -> None:
        """For a reader that knows which log it failed on. The log is offered to it again later."""
        now = timezone.now()
        for log_id, application_id, received_at in logs.values_list("id", "application_id", "received_at"):
            earlier = SetAsideLog.objects.filter(feed=self.name, log_id=log_id)
            failures = earlier.values_list("failures", flat=True).first() or 0
            row = {
                "application_id": application_id,
                "received_at": received_at,
                "cause": cause,
                "failures": failures + 1,
                "failed_at": now,
                "retry_at": now + min(FIRST_RETRY * 4 ** min(failures, 10), MAX_RETRY),
            }
            SetAsideLog.objects.update_or_create(feed=self.name, log_id=log_id, defaults=row)

    def _claim(self, limit: int, max_bytes: int | None) -> tuple[FeedReader, _Head] | None:
        if not self.waiting().exists():
            return None
        readers = FeedReader.objects.filter(feed=self.name)
        if not readers.exists():
            readers.bulk_create([FeedReader(feed=self.name)], ignore_conflicts=True)
        with transaction.atomic():
            reader = readers.select_for_update(skip_locked=True).first()
            if reader is None or (
                reader.claimed_at and abs(timezone.now() - reader.claimed_at) < CLAIM_GRACE
            ):
                return None
            if reader.claimed_at:
                self._recover_from_crash(reader)
            head = self._head(min(limit, reader.max_logs or limit), max_bytes)
            reader.claimed_at = timezone.now() if head else None
            if head:
                reader.claimed_logs, reader.first_log_id = len(head.ids), head.ids[0]
            reader.save()
        return (reader, head) if head else None

    def _recover_from_crash(self, reader: FeedReader) -> None:
        """Halves the next read. A crash may have any cause, so only a log that was read alone is blamed."""
        head = self._head(1, None) if reader.max_logs == 1 else None
        if head and head.ids == [reader.first_log_id]:
            self._skip(head, "")
        reader.max_logs = _halved(reader)

    def _skip(self, head: _Head, cause: str) -> None:
        self.set_aside(head.logs(), cause)
        head.remove()

    def _head(self, limit: int, max_bytes: int | None) -> _Head | None:
        sizes = list(self.waiting().values_list("id", "log_ids__len")[: limit + 1])
        starts = accumulate((size for _, size in sizes), initial=0)
        taken = [entry_id for (entry_id, _), start in zip(sizes, starts, strict=False) if start < limit]
        if not (entries := list(self.waiting().filter(id__any=taken))):
            return None
        ids = [log_id for entry in entries for log_id in entry.log_ids]
        head = _Head(entries, ids, more=len(taken) < len(sizes)).first(limit)
        if max_bytes is None:
            return head
        weights = log_sizes(head.logs())
        totals = accumulate(weights.get(log_id, 0) for log_id in head.ids)
        return head.first(max(sum(total <= max_bytes for total in totals), 1))


def _halved(reader: FeedReader) -> int:
    return max(reader.claimed_logs // 2, 1)


def _doubled(reader: FeedReader, limit: int) -> int | None:
    return 2 * reader.max_logs if reader.max_logs and 2 * reader.max_logs < limit else None


FEEDS: ExtensionPoint[Feed] = ExtensionPoint("feeds")


def feed_names() -> list[str]:
    return [feed.name for feed in FEEDS]
