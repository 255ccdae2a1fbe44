"""Keeps every directory in memory, for the ASGI front.

A thread keeps the cache fresh. Requests never wait for it once it has loaded, so a database that is down
or hangs changes nothing for phones. Redis plays no part.
"""

import asyncio
import logging
import threading
import time

from django.db import connection

from errors.base.core.problems import Unavailable
from errors.registry.directory import DirectoryCache

REFRESH_SECONDS = 0.2
FIRST_LOAD_SECONDS = 5
# A refresh that began just before a commit misses it, and the next one needs time to read.
SPREAD_SECONDS = 3 * REFRESH_SECONDS

logger = logging.getLogger(__name__)


class Front:
    def __init__(self) -> None:
        self.cache: DirectoryCache | None = None
        self.refresher: threading.Thread | None = None

    def start(self) -> None:
        """Call it in the worker: a thread does not survive a fork."""
        if self.refresher is None:
            self.refresher = threading.Thread(target=self._keep_fresh, name="directory", daemon=True)
            self.refresher.start()

    async def first_cache(self) -> DirectoryCache:
        self.start()
        deadline = time.monotonic() + FIRST_LOAD_SECONDS
        while self.cache is None:
            if time.monotonic() > deadline:
                raise Unavailable("This process has not been able to read the database since it started.")
            await asyncio.sleep(0.01)
        return self.cache

    def _keep_fresh(self) -> None:
        failing = False
        while True:
            try:
                self.cache = (self.cache or DirectoryCache({}, {})).refreshed()
                failing = False
            except Exception as error:
                if not failing:
                    logger.warning("The directory cannot be refreshed; the last one is served: %r", error)
                failing = True
                connection.close()
            time.sleep(REFRESH_SECONDS)


def wait_until_served() -> None:
    """After a release is committed, so that whoever publishes and then fetches gets the new one."""
    time.sleep(SPREAD_SECONDS)


front = Front()
