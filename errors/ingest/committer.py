"""Lets concurrent requests share one commit. While one is being written, the next one's requests gather."""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from django.db import OperationalError

from errors.base.core.problems import Unavailable
from errors.base.web.threads import in_thread
from errors.ingest.batches import Batch, Summary
from errors.ingest.isolating import store_usable

ROWS_PER_COMMIT = 5000
# Reading holds the event loop, so a commit leaves once this much time has gone into it.
READING_SECONDS = 0.01
# Below this, a commit costs more than its rows do, so wait briefly for more requests to share it.
SMALL_COMMIT_ROWS = 100
GATHER_SECONDS = 0.003
# Below the 60 seconds after which log shippers give up.
COMMIT_WAIT_SECONDS = 45
WATCH_SECONDS = 0.25


class _Request(NamedTuple):
    read: Callable[[], Batch]
    stored: asyncio.Future[Summary]
    deadline: float

    def fail(self, error: Exception) -> None:
        if not self.stored.done():
            self.stored.set_exception(error)


class Committer:
    """Used only from its event loop."""

    def __init__(self) -> None:
        self._waiting: deque[_Request] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "commit")
        self._expected = 0
        self._gathered = asyncio.Event()

    def commit(self, read: Callable[[], Batch]) -> asyncio.Future[Summary]:
        """Done once PostgreSQL has committed.

        `read` is called when the commit is formed: records are read faster in a row than between other work.
        """
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append(_Request(read, stored, time.monotonic() + COMMIT_WAIT_SECONDS))
        if len(self._waiting) == self._expected:
            self._gathered.set()
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())
        return stored

    async def _write_waiting(self) -> None:
        while self._waiting:
            requests, batches, rows = [], [], 0
            read_until = time.monotonic() + READING_SECONDS
            while self._waiting and rows < ROWS_PER_COMMIT and time.monotonic() < read_until:
                request = self._waiting.popleft()
                try:
                    batches.append(request.read())
                except Exception as error:
                    request.fail(error)
                else:
                    requests.append(request)
                    rows += len(batches[-1].rows)
            if requests:
                await self._write(requests, batches)
            if rows < SMALL_COMMIT_ROWS and len(requests) + len(self._waiting) > 1:
                await self._gather(len(requests) + len(self._waiting))

    async def _gather(self, expected: int) -> None:
        """Busy senders come straight back, and would otherwise take turns in two commits half the size."""
        self._expected = expected
        self._gathered.clear()
        timer = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._gathered.set)
        await self._gathered.wait()
        timer.cancel()

    async def _write(self, requests: list[_Request], batches: list[Batch]) -> None:
        self._watch(requests)
        try:
            summaries = await in_thread(lambda: store_usable(batches), self._thread)
        except Exception as error:
            self._watchdog.cancel()
            for request, batch in zip(requests, batches, strict=True):
                # After a lost connection the commit may have happened, so only a refusal is tried again.
                if len(requests) > 1 and not isinstance(error, OperationalError):
                    await self._write([request], [batch])
                else:
                    request.fail(error)
        else:
            self._watchdog.cancel()
            for request, summary in zip(requests, summaries, strict=True):
                if not request.stored.done():
                    request.stored.set_result(summary)

    def _watch(self, writing: list[_Request]) -> None:
        """One timer for the commit costs less than one for each request."""
        now = time.monotonic()
        overdue = [request for request in writing if request.deadline < now]
        while self._waiting and self._waiting[0].deadline < now:
            overdue.append(self._waiting.popleft())
        for request in overdue:
            request.fail(Unavailable("The database is not keeping up. Send these logs again shortly."))
        self._watchdog = asyncio.get_running_loop().call_later(WATCH_SECONDS, self._watch, writing)
