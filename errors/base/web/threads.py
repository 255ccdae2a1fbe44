"""Lets code on the event loop use the database."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

from django.db import close_old_connections

Result = TypeVar("Result")

JUST_NOW_SECONDS = 0.01

_thread = threading.local()
# Apart from the threads that serve pages, so that slow pages never hold up ingest or the directory.
_lookups = ThreadPoolExecutor(2, "lookup")


async def in_thread(work: Callable[[], Result], threads: Executor = _lookups) -> Result:
    def with_a_live_connection() -> Result:
        # The check is a trip to PostgreSQL, which a connection that has just worked can do without.
        if time.monotonic() > getattr(_thread, "worked_at", 0) + JUST_NOW_SECONDS:
            close_old_connections()
        _thread.worked_at = 0
        result = work()
        _thread.worked_at = time.monotonic()
        return result

    return await asyncio.get_running_loop().run_in_executor(threads, with_a_live_connection)
