"""Reads and stores requests in other processes. A thread would share the interpreter with the event loop."""

import asyncio
import logging
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from errors.base.core.forkserver import Child, ChildDiedError, has_fork_server
from errors.base.core.problems import Unavailable
from errors.ingest.committer import COMMIT_WAIT_SECONDS
from errors.ingest.parcels import Outcome, Parcel, Weight, read_and_store

# Requests share a commit until it holds this many, or this many bytes.
GATHER_REQUESTS, GATHER_BYTES = 64, 512 * 1024
# An idle process then ends, and gives back its memory and its connection.
IDLE_SECONDS = 30

logger = logging.getLogger(__name__)


@dataclass(eq=False)
class _Request:
    parcel: Parcel
    outcome: asyncio.Future[Outcome]
    timer: asyncio.TimerHandle | None = None

    def allow(self, seconds: float) -> None:
        if self.timer:
            self.timer.cancel()
        late = Unavailable("Errata is not keeping up. Send these logs again shortly.")
        self.timer = self.outcome.get_loop().call_later(seconds, self.finish, late)

    def finish(self, outcome: Outcome) -> None:
        if self.timer:
            self.timer.cancel()
        if not self.outcome.done():
            self.outcome.set_result(outcome)


class _Reader:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._thread = ThreadPoolExecutor(1, "read")
        self._retirement: asyncio.TimerHandle | None = None
        self.task: asyncio.Task[None] | None = None

    async def read(self, parcels: list[Parcel], weight: Weight | None) -> list[Outcome]:
        loop = asyncio.get_running_loop()
        if self._retirement:
            self._retirement.cancel()
        try:
            # Under an ASGI server other than `errata web`, the thread does the work itself.
            if not has_fork_server():
                return await loop.run_in_executor(self._thread, read_and_store, parcels, weight)
            return await loop.run_in_executor(self._thread, self._child.call, read_and_store, parcels, weight)
        except ChildDiedError:
            logger.error("A process that reads requests died.")
            return [Unavailable("The request could not be read this time. Send it again.")] * len(parcels)
        finally:
            self._retirement = loop.call_later(IDLE_SECONDS, self._thread.submit, self._child.close)


class ReaderPool:
    """Used only from its event loop. A process starts when there is work for it."""

    def __init__(self, weight: Weight | None, *, processes: int, niceness: int, max_seconds: float) -> None:
        """Takes bodies within `weight`, or any with None. One gets `max_seconds` once its turn has come."""
        self._weight = weight
        self._max_seconds = max_seconds
        self._readers = [_Reader(Child(niceness=niceness, cpu_seconds=max_seconds)) for _ in range(processes)]
        self._waiting: deque[_Request] = deque()

    async def submit(self, parcel: Parcel) -> Outcome:
        if self._weight and _size(parcel) > self._weight.max_bytes:
            return None
        request = _Request(parcel, asyncio.get_running_loop().create_future())
        request.allow(COMMIT_WAIT_SECONDS)
        self._waiting.append(request)
        if idle := next((each for each in self._readers if not each.task or each.task.done()), None):
            idle.task = asyncio.create_task(self._serve(idle))
        try:
            return await request.outcome
        finally:
            if request in self._waiting:
                self._waiting.remove(request)

    async def _serve(self, reader: _Reader) -> None:
        while requests := self._gather():
            outcomes = await reader.read([request.parcel for request in requests], self._weight)
            for request, outcome in zip(requests, outcomes, strict=True):
                request.finish(outcome)

    def _gather(self) -> list[_Request]:
        requests: list[_Request] = []
        size = 0
        while self._waiting and len(requests) < GATHER_REQUESTS and size < GATHER_BYTES:
            requests.append(request := self._waiting.popleft())
            request.allow(self._max_seconds)
            # Without a bound on its weight, a compressed body may be of any size.
            size += _size(request.parcel) if self._weight else GATHER_BYTES
        return requests


def _size(parcel: Parcel) -> int:
    return sum(map(len, parcel.chunks))
