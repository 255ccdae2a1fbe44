"""Refuses a body that comes too slowly. All share one timer, since one each shows in ingest's rate."""

import asyncio
import time
from typing import Self

from errors.base.core.problems import TooSlow

SWEEP_SECONDS = 0.25

_open: set["Deadline"] = set()
_sweepers: list[asyncio.Task[None]] = []


class Deadline:
    """Used only from the event loop. Move `at` to allow more time."""

    def __init__(self, seconds: float) -> None:
        task = asyncio.current_task()
        assert task is not None
        self.task, self.at = task, time.monotonic() + seconds

    def __enter__(self) -> Self:
        _open.add(self)
        if not _sweepers or _sweepers[0].done():
            _sweepers[:] = [asyncio.create_task(_sweep())]
        return self

    def __exit__(self, *_: object) -> None:
        if self in _open:
            _open.remove(self)
        elif not self.task.uncancel():
            raise TooSlow("The body arrived too slowly.") from None


async def _sweep() -> None:
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        now = time.monotonic()
        for deadline in [each for each in _open if each.at < now]:
            _open.remove(deadline)
            deadline.task.cancel()
        if not _open:
            return
