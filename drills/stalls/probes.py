"""Times small requests and replays from a process of its own, which building large bodies cannot delay."""

import asyncio
import multiprocessing
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from multiprocessing.connection import Connection
from typing import Any
from uuid import uuid4

import aiohttp

from tests.support.target import LedgerTarget

DIRECTORY_PER_SECOND, INGEST_PER_SECOND = 50, 10
REPLAY_PAUSE_SECONDS = 2
PATIENCE_SECONDS = 120
NEVER = float("inf")


@dataclass
class Timings:
    """Seconds. A request that failed took for ever."""

    directory: list[float] = field(default_factory=list)
    ingest: list[float] = field(default_factory=list)
    # From pressing Start to the first request at the target.
    replay: list[float] = field(default_factory=list)


@contextmanager
def probing(url: str, authorization: str) -> Iterator[Timings]:
    """The timings are filled in when the block ends."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_run, args=(url, authorization, theirs), daemon=True)
    process.start()
    theirs.close()
    timings = Timings()
    try:
        ours.recv()
        yield timings
        ours.send("stop")
        vars(timings).update(vars(ours.recv()))
    finally:
        process.kill()
        process.join()


def _run(url: str, authorization: str, parent: Connection) -> None:
    async def probe(target: LedgerTarget) -> Timings:
        async with aiohttp.ClientSession(
            url,
            headers={"Authorization": authorization},
            timeout=aiohttp.ClientTimeout(PATIENCE_SECONDS),
            raise_for_status=True,
        ) as session:
            return await _Probes(session, target, parent).run()

    with LedgerTarget() as target:
        parent.send(asyncio.run(probe(target)))


class _Probes:
    def __init__(self, session: aiohttp.ClientSession, target: LedgerTarget, parent: Connection) -> None:
        self._session, self._target, self._parent = session, target, parent
        self._service = f"probe-{uuid4().hex[:8]}"
        self._timings = Timings()

    async def run(self) -> Timings:
        await self._call(
            "POST", "replay-targets", {"service_name": self._service, "base_url": self._target.url}
        )
        # The first of each loads code and opens connections.
        await self._directory()
        await self._replay()
        self._parent.send("ready")
        await asyncio.gather(
            self._steadily(self._directory, DIRECTORY_PER_SECOND, self._timings.directory),
            self._steadily(lambda: self._log("heavy"), INGEST_PER_SECOND, self._timings.ingest),
            self._replays(),
        )
        return self._timings

    async def _steadily(
        self, request: Callable[[], Awaitable[object]], rate: int, times: list[float]
    ) -> None:
        """A slow answer does not put off the next request, so a stall counts for all that it delays."""

        async def timed(due: float) -> None:
            try:
                await request()
            except (aiohttp.ClientError, TimeoutError):
                times.append(NEVER)
            else:
                times.append(time.monotonic() - due)

        began = time.monotonic()
        async with asyncio.TaskGroup() as requests:
            for number in count():
                await asyncio.sleep(began + number / rate - time.monotonic())
                if self._parent.poll():
                    return
                requests.create_task(timed(time.monotonic()))

    async def _replays(self) -> None:
        while not (self._timings.replay and self._parent.poll()):
            await asyncio.sleep(REPLAY_PAUSE_SECONDS)
            try:
                self._timings.replay.append(await self._replay())
            except (aiohttp.ClientError, TimeoutError):
                self._timings.replay.append(NEVER)

    async def _replay(self) -> float:
        async with asyncio.timeout(PATIENCE_SECONDS):
            wanted = {"correlation_id": await self._log(self._service)}
            job = await self._call("POST", "replay-jobs", {"filter": wanted})
            while job["state"] == "preparing":
                await asyncio.sleep(0.1)
                job = await self._call("GET", f"replay-jobs/{job['id']}")
            arrived, started = len(self._target.requests), time.time()
            await self._call("POST", f"replay-jobs/{job['id']}/start")
            while len(self._target.requests) == arrived:  # noqa: ASYNC110  The target has its own thread.
                await asyncio.sleep(0.02)
        return float(self._target.requests[arrived].at - started)

    async def _directory(self) -> None:
        async with self._session.get("/api/v1/auth/error-directory") as answer:
            await answer.read()

    async def _log(self, service: str) -> str:
        """With the service of the large requests it joins their group, whose counter both must lock."""
        order = uuid4().hex
        log = {
            "correlation_id": order,
            "service_name": service,
            "error_code": "ERR-702",
            "message": "failed",
            "request_context": {"user_id": order, "method": "POST", "endpoint": "/api/v1/reports"},
            "raw_payload": {"order": order},
        }
        await self._call("POST", "error-logs", log)
        return order

    async def _call(self, method: str, path: str, body: object = None) -> Any:
        async with self._session.request(method, f"/api/v1/{path}", json=body) as answer:
            return await answer.json()
