"""Tells the portal which writes succeeded, and how complete this process's reports are."""

import hashlib
import json
import logging
import sqlite3
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from errata_sdk.journal import Journal
from errata_sdk.mappings_cache import MappingsCache
from errata_sdk.outbox import Outbox
from errata_sdk.portal import Portal, PortalError
from errata_sdk.report import iso_time
from errata_sdk.roster import GAP_SECONDS, Roster
from errata_sdk.sender import Sender
from errata_sdk.spool import Spool
from errata_sdk.successes import record_of

logger = logging.getLogger("errata_sdk")

SUCCESSES = "successes"
# The pause after learning that the portal takes no successes.
_UNWANTED_SECONDS = 10


class Reporter:
    """One per process. A request may only append to `journal` and call `drop`.

    Successes have a spool of their own, so they take no room from failure reports.
    """

    def __init__(
        self, logs: Spool, portal: Portal, outbox: Outbox, mappings: MappingsCache, origin: Mapping[str, str]
    ) -> None:
        self._portal = portal
        self._outbox = outbox
        self._mappings = mappings
        self._origin = {name: origin[name] for name in ("service_name", "environment") if name in origin}
        folder = _folder(logs.path.parent, self._origin)
        self.spool = Spool(folder, logs.max_bytes // 4, lambda: self.drop("their spool was damaged"))
        self.journal = Journal(folder)
        self._roster = Roster(folder)
        self.id = self._roster.id
        self._sender = Sender(self.spool, SUCCESSES, self._store, self._checkpoint, self._announce)
        self._complete_to = time.time()
        self._untold_loss = ""
        self._unwanted_until = 0.0

    def open(self) -> None:
        with suppress(OSError):
            self._roster.join()
        self.journal.rotate()

    def drop(self, cause: str, since: float | None = None) -> None:
        """Notes that a success is lost. From then on this reporter never claims to be complete."""
        if self._roster.gap_since is None:
            self._untold_loss = cause
            logger.critical(
                "Successes are being LOST in %s: %s. Replay jobs for this service will wait for a person. "
                "Bring the portal back, raise max_spool_bytes or set ERRATA_SPOOL_DIR.",
                self.spool.path.parent,
                cause,
            )
        self._roster.note_gap(since or time.time())

    def collect(self) -> None:
        """Moves the journals of this process, and of any that died, to the spool."""
        self.journal.rotate()
        self._roster.join()
        for since, entries in self.journal.finished_files():
            try:
                self.spool.put(SUCCESSES, entries, since=since)
            except (OSError, sqlite3.Error) as error:
                self.drop(str(error), since)

    def send_batch(self) -> bool:
        """False if there was nothing to do. Raises PortalError."""
        if time.monotonic() >= self._unwanted_until:
            with self._unless_unwanted():
                return self._sender.send_batch()
        return False

    def checkpoint(self, leaving_at: float | None = None) -> None:
        if time.monotonic() >= self._unwanted_until:
            with self._unless_unwanted():
                self._checkpoint(leaving_at)
        if cause := self._untold_loss:
            since = iso_time(self._roster.gap_since or time.time())
            message = f"Successes since {since} are incomplete, so a replay may repeat work: {cause}."
            self._outbox.tell("SuccessesLost", message, event_id=f"{self.id}-gap")
            self._untold_loss = ""

    def close(self) -> None:
        self.journal.close()
        self._roster.leave()

    def _checkpoint(self, leaving_at: float | None = None) -> None:
        # Silence would pass for a service that reports no successes, so an unreadable spool is just behind.
        with suppress(OSError, sqlite3.Error):
            self._roster.adopt_departed()
            self._complete_to = self._find_complete_to()
        states = self._roster.checkpoints(self._complete_to, leaving_at=leaving_at)
        self._post(
            {"reporter": reporter, "lag_seconds": max(0, round(time.time() - until, 3))}
            | ({"closed": True} if closed else {})
            for reporter, until, closed in states
        )
        self._roster.forget_closed(states)

    def _find_complete_to(self) -> float:
        now = time.time()
        # The journal before the spool, since an entry moves from the one to the other.
        waiting = (
            self.journal.waiting_since(),
            self.spool.waiting_since(SUCCESSES, with_set_aside_after=now - GAP_SECONDS),
            self._outbox.waiting_since(),
        )
        # A time in the future means that the clock was set back, and the record is still waiting.
        return now - max((abs(now - since) for since in waiting if since), default=0)

    def _store(self, entries: Collection[bytes]) -> None:
        if not self._mappings.is_known:
            self._mappings.refresh()
        records = []
        for entry in entries:
            try:
                records.append(record_of(entry, self._mappings.current.replay))
            except (ValueError, TypeError, KeyError):
                self.drop("an entry was not written whole")
        if any(records):
            self._post(filter(None, records))

    def _post(self, records: Iterator[dict[str, Any]]) -> None:
        self._portal.store(SUCCESSES, [json.dumps(self._origin | record).encode() for record in records])

    def _announce(self, entry: bytes, error: PortalError) -> None:
        event_id = f"{self.id}-{int(time.time() // 3600)}"
        self._outbox.tell("SuccessSetAside", f"A success is set aside: {error}.", event_id=event_id)

    @contextmanager
    def _unless_unwanted(self) -> Iterator[None]:
        """A proxy may answer 404 while the portal is down, so only the portal's own word drops successes."""
        try:
            yield
        except PortalError as error:
            if error.status != 404:
                raise
            self._mappings.refresh()
            if self._mappings.current.replay:
                raise
            self._unwanted_until = time.monotonic() + _UNWANTED_SECONDS
            self.spool.clear()
            self._roster.forget_closed(self._roster.checkpoints(time.time(), leaving_at=None))


def _folder(spool_dir: Path, origin: Mapping[str, str]) -> Path:
    # Services of one application may share a spool directory.
    return spool_dir / f"successes-{hashlib.sha256(json.dumps(origin).encode()).hexdigest()[:12]}"
