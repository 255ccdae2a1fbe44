"""The one background thread of a process: mappings in, counts and reports out."""

import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from errata_sdk.mappings import Mappings
from errata_sdk.outbox import Outbox
from errata_sdk.portal import Portal, PortalError
from errata_sdk.spool import Spool

logger = logging.getLogger("errata_sdk")

_TICK_SECONDS = 0.5
_MAPPINGS_SECONDS = 60
_COUNTS_SECONDS = 10
_MAX_BACKOFF_SECONDS = 15
_MAX_RETRY_AFTER_SECONDS = 300
_MAX_COUNTERS = 2000


class Chore:
    """Runs every `interval_seconds`, backs off while it fails, and logs each new cause once."""

    def __init__(self, name: str, action: Callable[[], None], interval_seconds: float) -> None:
        self._name = name
        self._action = action
        self._interval_seconds = interval_seconds
        self._backoff_seconds = _TICK_SECONDS
        self._due = 0.0
        self._trouble = ""

    def run_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self.run()

    def run(self) -> None:
        try:
            self._action()
        except Exception as error:
            if str(error) != self._trouble:
                logger.warning("Cannot %s, and will keep trying: %s", self._name, error)
            self._trouble = str(error)
            asked = error.retry_after_seconds if isinstance(error, PortalError) else 0
            wait = max(self._backoff_seconds, min(asked, _MAX_RETRY_AFTER_SECONDS))
            self._backoff_seconds = min(self._backoff_seconds * 2, _MAX_BACKOFF_SECONDS)
        else:
            wait, self._backoff_seconds, self._trouble = self._interval_seconds, _TICK_SECONDS, ""
        self._due = time.monotonic() + wait


class Worker:
    def __init__(self, spool: Spool, portal: Portal, outbox: Outbox) -> None:
        self.outbox = outbox
        self.mappings = Mappings()
        self.mappings_tried = threading.Event()
        self._spool = spool
        self._portal = portal
        self._etag: str | None = None
        self._attempts: Counter[tuple[str, int]] = Counter()
        self._attempts_lock = threading.Lock()
        self._stopping = threading.Event()
        self._refreshing = Chore("fetch the error mappings", self._refresh_mappings, _MAPPINGS_SECONDS)
        self._counting = Chore("save attempt counts", self._save_counts, _COUNTS_SECONDS)
        self._sending = Chore("send reports", self._send_all, 0)
        self._thread = threading.Thread(target=self._run, name="errata", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout_seconds: float) -> None:
        """Saves the counts and tries one last delivery. Whatever is left waits in the spool."""
        self.outbox.finish_writing(timeout_seconds)
        self._counting.run()
        self._stopping.set()
        self._thread.join(timeout_seconds)

    def count(self, route: str) -> None:
        minute = int(time.time() // 60)
        with self._attempts_lock:
            if len(self._attempts) >= _MAX_COUNTERS and (route, minute) not in self._attempts:
                route = "other"
            self._attempts[route, minute] += 1

    def _run(self) -> None:
        with suppress(OSError, sqlite3.Error, ValueError):
            if cached := self._spool.note("mappings"):
                self.mappings = Mappings.parse(cached)
                self.mappings_tried.set()
        while not self._stopping.is_set():
            self._refreshing.run_if_due()
            self.mappings_tried.set()
            self._counting.run_if_due()
            self._sending.run_if_due()
            self._stopping.wait(_TICK_SECONDS)
        self._sending.run()

    def _refresh_mappings(self) -> None:
        if fetched := self._portal.fetch("error-mappings", self._etag):
            body, etag = fetched
            self.mappings = Mappings.parse(body)
            self._spool.set_note("mappings", body)
            self._etag = etag

    def _save_counts(self) -> None:
        with self._attempts_lock:
            attempts, self._attempts = self._attempts, Counter()
        if not attempts:
            return
        try:
            self.outbox.add_counts(attempts)
        except (OSError, sqlite3.Error):
            with self._attempts_lock:
                self._attempts.update(attempts)
            raise

    def _send_all(self) -> None:
        # A long backlog must not starve the other chores.
        while self.outbox.send_batch():
            self._refreshing.run_if_due()
            self._counting.run_if_due()
