"""Sends claims on an event loop of its own, so that no send waits for the database or for another send."""

import asyncio
import logging
import threading
import time
from collections.abc import Coroutine
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import uvloop

from replay.delivery.claiming import Claim
from replay.delivery.turns import Turn
from replay.targets.transports import Connection, Transport, connect, transport_of
from replay.transport.outcomes import Outcome, Result

logger = logging.getLogger(__name__)


class Route(NamedTuple):
    target_id: int
    transport: Transport
    rolls_back: frozenset[str]


class Returned(NamedTuple):
    target_id: int
    claim: Claim
    result: Result


class Dispatcher:
    """Every claim that it is given comes back exactly once."""

    def __init__(self) -> None:
        self._returned: SimpleQueue[Returned] = SimpleQueue()
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="dispatcher", daemon=True)
        self._thread.start()
        self._tasks: set[asyncio.Task[None]] = set()
        self._current: dict[int, tuple[Transport, frozenset[str], Connection]] = {}
        # One that was replaced may still be sending, so all are closed in the end.
        self._connections: list[Connection] = []

    def send(self, turn: Turn, rolls_back: frozenset[str]) -> None:
        assert turn.target is not None
        route = Route(turn.target.pk, transport_of(turn.target), rolls_back)
        self._loop.call_soon_threadsafe(self._start, route, turn)

    def collect(self, wait_seconds: float) -> list[Returned]:
        """The finished sends. Waits that long for the first."""
        try:
            returned = [self._returned.get(timeout=max(wait_seconds, 0))]
        except Empty:
            return []
        return returned + [self._returned.get() for _ in range(self._returned.qsize())]

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _start(self, route: Route, turn: Turn) -> None:
        try:
            connection = self._connection(*route)
        except Exception:
            logger.exception("No connection to target %s could be set up", route.target_id)
            for claim in turn.claims:
                unsent = Result(outcome=Outcome.RETRY, kind="portal_error", sent=False)
                self._returned.put(Returned(route.target_id, claim, unsent))
            return
        for claim in turn.claims:
            self._run(self._send(route, connection, claim, turn.start_by))

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _connection(self, target_id: int, transport: Transport, rolls_back: frozenset[str]) -> Connection:
        known = self._current.get(target_id)
        if known is None or known[0] is not transport or known[1] != rolls_back:
            self._connections.append(connect(transport, rolls_back=rolls_back))
            known = self._current[target_id] = (transport, rolls_back, self._connections[-1])
        return known[2]

    async def _send(self, route: Route, connection: Connection, claim: Claim, start_by: float) -> None:
        target_id, timeout = route.target_id, route.transport.timeout_seconds
        try:
            # A send that starts in time gets its whole timeout to connect. A frozen process gets no more.
            on_time = time.monotonic() <= start_by
            result = await connection.send(
                claim.message, start_by=start_by + timeout if on_time else start_by
            )
        except Exception:
            logger.exception("Attempt %s failed inside the portal", claim.attempt.pk)
            result = Result(outcome=Outcome.UNKNOWN, kind="portal_error")
        self._returned.put(Returned(target_id, claim, result))

    async def _close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for connection in self._connections:
            await connection.close()
