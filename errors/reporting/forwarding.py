"""Moves logs from a feed to another system. A failure leaves them in the feed, to be sent again."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from django.conf import settings
from django.db.models import QuerySet

from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog
from errors.logs.setaside.models import FeedReader

LOGS_PER_READ, BYTES_PER_READ = 500, 8 * 1024**2
# Escaping an entry into the request can double it, and proxies commonly stop at 1 MB.
REQUEST_BYTES = 400_000

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Forwarder(Generic[Entry]):
    feed: Feed
    # The setting that holds the address.
    setting: str
    entries: Callable[[QuerySet[ErrorLog]], Iterable[Entry]]
    size: Callable[[Entry], int]
    # Makes one request. An OutageError keeps the logs in the feed; any other error sets a log aside.
    send: Callable[[list[Entry]], None]

    @property
    def is_on(self) -> bool:
        return bool(getattr(settings, self.setting))

    @property
    def is_in_use(self) -> bool:
        """Also true in a process that lacks the setting, while the workers have it."""
        return self.is_on or FeedReader.objects.filter(feed=self.feed.name).exists()

    @property
    def interval_seconds(self) -> int:
        return 2 if self.is_on else 600

    def forward(self) -> bool:
        """Forwards one batch, and says whether more is waiting. When off, it clears what was left."""
        if self.is_on:
            return self.feed.read(self._send_all, limit=LOGS_PER_READ, max_bytes=BYTES_PER_READ)
        more = self.feed.read(lambda logs: None, limit=100 * LOGS_PER_READ)
        FeedReader.objects.filter(feed=self.feed.name).delete()
        return more

    def _send_all(self, logs: QuerySet[ErrorLog]) -> None:
        for batch in self._requests(self.entries(logs)):
            self.send(batch)

    def _requests(self, entries: Iterable[Entry]) -> Iterator[list[Entry]]:
        batch: list[Entry] = []
        total = 0
        for entry in entries:
            size = self.size(entry)
            if batch and total + size > REQUEST_BYTES:
                yield batch
                batch, total = [], 0
            batch.append(entry)
            total += size
        if batch:
            yield batch
