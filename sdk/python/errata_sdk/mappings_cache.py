"""The portal's mappings as this process last heard them, with a copy on disk for the next start."""

import sqlite3
import threading
from contextlib import suppress

from errata_sdk.mappings import Mappings
from errata_sdk.portal import Portal
from errata_sdk.spool import Spool


class MappingsCache:
    def __init__(self, spool: Spool, portal: Portal) -> None:
        self.current = Mappings()
        self.is_known = False
        # Set once a request need no longer wait for the first fetch.
        self.tried = threading.Event()
        self._spool = spool
        self._portal = portal
        self._etag: str | None = None

    def load(self) -> None:
        with suppress(OSError, sqlite3.Error, ValueError):
            if (cached := self._spool.note("mappings")) and not self.is_known:
                self._use(cached)

    def refresh(self) -> None:
        if fetched := self._portal.fetch("error-mappings", self._etag):
            body, etag = fetched
            self._use(body)
            self._spool.set_note("mappings", body)
            self._etag = etag

    def _use(self, body: bytes) -> None:
        self.current = Mappings.parse(body)
        self.is_known = True
        self.tried.set()
