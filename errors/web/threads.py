"""Lets code on the event loop use the database."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

from django.db import close_old_connections

Result = TypeVar("Result")

# Apart from the threads that serve pages, so that slow pages never hold up ingest or the directory.
_lookups = ThreadPoolExecutor(2, "lookup")


async def in_thread(work: Callable[[], Result], threads: Executor = _lookups) -> Result:
    def with_a_live_connection() -> Result:
        close_old_connections()
        return work()

    return await asyncio.get_running_loop().run_in_executor(threads, with_a_live_connection)
