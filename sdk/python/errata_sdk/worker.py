"""A process's two background threads: one for mappings, counts and reports, and one for successes.

They are apart so that a large report on a slow link delays no success and no checkpoint.
"""

import logging
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping

from errata_sdk.mappings_cache import MappingsCache
from errata_sdk.outbox import Outbox
from errata_sdk.portal import Portal, PortalError
from errata_sdk.reporter import Reporter
from errata_sdk.spool import Spool

logger = logging.getLogger("errata_sdk")

_TICK_SECONDS = 0.5
_MAPPINGS_SECONDS = 60
_COUNTS_SECONDS = 10
_CHECKPOINT_SECONDS = 1.5
_MAX_BACKOFF_SECONDS = 5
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
    def __init__(self, spool: Spool, portal: Portal, origin: Mapping[str, str]) -> None:
        self.outbox = Outbox(spool, portal, origin)
        self.mappings = MappingsCache(spool, portal)
        self.reporter = Reporter(spool, portal, self.outbox, self.mappings, origin)
        self._attempts: Counter[tuple[str, int]] = Counter()
        self._attempts_lock = threading.Lock()
        self._stopping = threading.Event()
        self._woken = threading.Event()
        self._refreshing = Chore("fetch the error mappings", self.mappings.refresh, _MAPPINGS_SECONDS)
        self._counting = Chore("save attempt counts", self._save_counts, _COUNTS_SECONDS)
        self._sending = Chore("send reports", self._send_reports, 0)
        self._collecting = Chore("save successes", self.reporter.collect, _TICK_SECONDS)
        self._reporting = Chore("send successes", self._send_successes, 0)
        self._checkpointing = Chore("send a checkpoint", self.reporter.checkpoint, _CHECKPOINT_SECONDS)
        self._reports_thread = threading.Thread(target=self._run_reports, name="errata", daemon=True)
        self._successes_thread = threading.Thread(
            target=self._run_successes, name="errata-successes", daemon=True
        )

    def start(self) -> None:
        self.reporter.open()
        self._reports_thread.start()
        self._successes_thread.start()

    def stop(self, timeout_seconds: float) -> None:
        """Saves the counts and tries one last delivery. Whatever is left waits in the spool."""
        self.outbox.finish_writing(timeout_seconds)
        self._counting.run()
        self._stopping.set()
        self.wake()
        self._successes_thread.join(timeout_seconds)

    def wake(self) -> None:
        """Sends what is in the spool without waiting for the next tick."""
        self._woken.set()

    def count(self, route: str) -> None:
        minute = int(time.time() // 60)
        with self._attempts_lock:
            if len(self._attempts) >= _MAX_COUNTERS and (route, minute) not in self._attempts:
                route = "other"
            self._attempts[route, minute] += 1

    def _run_reports(self) -> None:
        self.mappings.load()
        while not self._stopping.is_set():
            self._refreshing.run_if_due()
            self.mappings.tried.set()
            self._counting.run_if_due()
            self._sending.run_if_due()
            self._woken.wait(_TICK_SECONDS)
            self._woken.clear()
        self._sending.run()

    def _run_successes(self) -> None:
        while not self._stopping.is_set():
            self._collecting.run_if_due()
            self._reporting.run_if_due()
            self._checkpointing.run_if_due()
            self._stopping.wait(_TICK_SECONDS)
        stopped_at = time.time()
        self._collecting.run()
        self._reporting.run()
        self._reports_thread.join()
        Chore("send the last checkpoint", lambda: self.reporter.checkpoint(stopped_at), 0).run()
        self.reporter.close()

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

    def _send_reports(self) -> None:
        # A long backlog must not starve the other chores.
        while self.outbox.send_batch():
            self._refreshing.run_if_due()
            self._counting.run_if_due()

    def _send_successes(self) -> None:
        while self.reporter.send_batch():
            self._collecting.run_if_due()
            self._checkpointing.run_if_due()
