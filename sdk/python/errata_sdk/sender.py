"""Moves one kind of record from the spool to the portal, so that no one record blocks the rest."""

import logging
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from errata_sdk.locks import LockedFile
from errata_sdk.portal import PortalError
from errata_sdk.spool import MAX_STRIKES, Spool

logger = logging.getLogger("errata_sdk")

# The wait before a suspect's next try, by its strikes.
_RETRY_SECONDS: tuple[float, ...] = (0, 1, 2, 60, 600)
_TURN_SECONDS = 10


@dataclass
class Sender:
    """A failure counts against a record only if `probe`, sent right after it, shows that the portal is up.

    `announce` tells the portal of a record that is about to be set aside. While it raises, none is.
    """

    spool: Spool
    kind: str
    store: Callable[[Collection[bytes]], None]
    probe: Callable[[], None]
    announce: Callable[[bytes, PortalError], None]

    def send_batch(self) -> bool:
        """False if there was nothing to do. Raises PortalError in an outage."""
        with self._turn() as ours:
            if not ours:
                return False
            suspects = self.spool.suspects(self.kind)
            # Records keep their order until they have failed alone.
            are_all_tried = not suspects or suspects[0].strikes > 0
            if are_all_tried and (batch := self.spool.oldest(self.kind)):
                self._send(batch, strikes=0)
                return True
            for suspect in suspects:
                # The clock may have been set back.
                if abs(time.time() - suspect.tried_at) >= _RETRY_SECONDS[suspect.strikes]:
                    self._send(self.spool.read([suspect.id]), suspect.strikes)
                    return True
        return False

    def _send(self, batch: Mapping[int, bytes], strikes: int) -> None:
        try:
            self.store(batch.values())
        except PortalError as error:
            if error.is_outage:
                raise
            self.probe()
            if len(batch) == 1:
                self._strike(batch, strikes, error)
            else:
                self.spool.suspect(batch, 0, str(error))
        else:
            self.spool.remove(batch)

    def _strike(self, batch: Mapping[int, bytes], earlier: int, error: PortalError) -> None:
        last = len(_RETRY_SECONDS) - 1
        strikes = last if error.status == 413 else min(earlier + 1, last)
        if earlier < MAX_STRIKES <= strikes:
            [body] = batch.values()
            self.announce(body, error)
            # An outage that spared the probe may have ended just before the announcement.
            with suppress(PortalError):
                self.store([body])
                self.spool.remove(batch)
                return
            logger.error("A record of %d bytes is set aside in %s: %s.", len(body), self.spool.path, error)
        self.spool.suspect(batch, strikes, str(error))

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """One process sends at a time, unless it hangs. Overlap is harmless, as the portal deduplicates."""
        path, lock = self.spool.path.with_name(f"{self.kind}.turn"), None
        try:
            if lock := LockedFile.take(path, create=True):
                os.utime(lock.descriptor)
            is_ours = bool(lock) or abs(time.time() - path.stat().st_mtime) > _TURN_SECONDS
        except OSError:
            is_ours = True  # A full disk must not stop the sending that would free it.
        try:
            yield is_ours
        finally:
            if lock:
                lock.release()
