"""Lets concurrent requests share one commit. While one is being written, the next one's batches gather."""

import asyncio
from collections import deque
from concurrent.futures import ThreadPoolExecutor

from django.db import OperationalError

from errors.core.problems import Unavailable
from errors.ingest.batches import Batch, Summary, store
from errors.web.threads import in_thread

ROWS_PER_COMMIT = 5000
# Below this, a commit costs more than its rows do, so a moment spent waiting for company pays.
SMALL_COMMIT_ROWS = 100
GATHER_SECONDS = 0.003
# Below the 60 seconds after which log shippers give up.
COMMIT_WAIT_SECONDS = 45

Waiting = tuple[Batch, asyncio.Future[Summary]]


class Committer:
    """Used only from its event loop."""

    def __init__(self) -> None:
        self._waiting: deque[Waiting] = deque()
        self._writer: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1, "commit")
        self._expected = 0
        self._all_here = asyncio.Event()

    async def commit(self, batch: Batch) -> Summary:
        """Returns once PostgreSQL has committed."""
        stored = asyncio.get_running_loop().create_future()
        entry = (batch, stored)
        self._waiting.append(entry)
        if len(self._waiting) >= self._expected:
            self._all_here.set()
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())
        try:
            async with asyncio.timeout(COMMIT_WAIT_SECONDS):
                summary: Summary = await stored
        except TimeoutError:
            if entry in self._waiting:
                self._waiting.remove(entry)
            raise Unavailable("The database is not keeping up. Send these logs again shortly.") from None
        return summary

    async def _write_waiting(self) -> None:
        while self._waiting:
            group, rows = [], 0
            while self._waiting and rows < ROWS_PER_COMMIT:
                group.append(self._waiting.popleft())
                rows += len(group[-1][0].rows)
            await self._write(group)
            if rows < SMALL_COMMIT_ROWS and len(group) + len(self._waiting) > 1:
                await self._gather(len(group) + len(self._waiting))

    async def _gather(self, expected: int) -> None:
        """Busy senders come straight back, and would otherwise take turns in two commits half the size."""
        self._expected = expected
        self._all_here.clear()
        timer = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._all_here.set)
        await self._all_here.wait()
        timer.cancel()

    async def _write(self, group: list[Waiting]) -> None:
        try:
            summaries = await in_thread(lambda: store([batch for batch, _ in group]), self._thread)
        except Exception as error:
            # After a lost connection the commit may have happened, so only a refusal is tried again.
            if len(group) > 1 and not isinstance(error, OperationalError):
                for entry in group:
                    await self._write([entry])
                return
            for _, stored in group:
                if not stored.done():
                    stored.set_exception(error)
        else:
            for (_, stored), summary in zip(group, summaries, strict=True):
                if not stored.done():
                    stored.set_result(summary)
