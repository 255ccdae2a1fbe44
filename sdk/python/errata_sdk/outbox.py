"""Puts records in the spool, moves them to the portal, and says loudly when it cannot."""

import json
import logging
import sqlite3
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from errata_sdk.portal import Portal, PortalError
from errata_sdk.spool import Spool

logger = logging.getLogger("errata_sdk")

LOGS = "error-logs"
COUNTS = "operation-counts"
_COMPLAINT_SECONDS = 10
_OVERSIZE_RETRY_SECONDS = 600
_MAX_UNWRITTEN_BYTES = 64 * 2**20


class Outbox:
    """One per process. `origin` holds the fields that every log of this service carries."""

    def __init__(self, spool: Spool, portal: Portal, origin: Mapping[str, str]) -> None:
        self.lost = 0
        self._spool = spool
        self._portal = portal
        self._origin = origin
        self._lock = threading.Lock()
        self._writer = ThreadPoolExecutor(1, "errata-spool")
        self._unwritten_bytes = 0
        self._lost_and_told = 0
        self._next_complaint = 0.0
        self._oversize_until: dict[int, float] = {}

    def add_log(self, fields: Mapping[str, Any], *, expendable: bool) -> Future[None] | None:
        """Writes on a thread of its own, so that a stalled disk holds up no request."""
        body = self._encode_log(fields)
        with self._lock:
            fits = self._unwritten_bytes < _MAX_UNWRITTEN_BYTES
            self._unwritten_bytes += len(body) if fits else 0
        if fits:
            return self._writer.submit(self._write, body, expendable)
        self._lose("the disk does not keep up")
        return None

    def finish_writing(self, timeout_seconds: float) -> None:
        # At interpreter exit the executor has already finished its work, and refuses more.
        with suppress(RuntimeError):
            wait([self._writer.submit(lambda: None)], timeout_seconds)

    def add_counts(self, attempts: Mapping[tuple[str, int], int]) -> None:
        """Takes counts by route and minute since the epoch."""
        records = [
            {
                "event_id": str(uuid.uuid4()),
                "service_name": self._origin["service_name"],
                "endpoint": route,
                "minute": datetime.fromtimestamp(minute * 60, UTC).isoformat(),
                "attempts": count,
            }
            for (route, minute), count in attempts.items()
        ]
        self._spool.put(COUNTS, [json.dumps(record).encode() for record in records], expendable=True)

    def send_batch(self) -> bool:
        """Sends the oldest records; False if there was nothing to do. Raises PortalError."""
        if untold := self.lost - self._lost_and_told:
            self._tell(
                "ReportsLost", f"{untold} failure reports were lost: the spool was full or unwritable."
            )
            self._lost_and_told += untold
        now = time.monotonic()
        self._oversize_until = {key: until for key, until in self._oversize_until.items() if until > now}
        for kind in (LOGS, COUNTS):
            if batch := self._spool.oldest(kind, skip=self._oversize_until):
                with self._spool.turn() as ours:
                    if ours:
                        self._send(kind, list(batch.items()))
                return ours
        return False

    def _write(self, body: bytes, expendable: bool) -> None:
        try:
            self._spool.put(LOGS, [body], expendable=expendable)
        except (OSError, sqlite3.Error) as error:
            self._lose(str(error))
        finally:
            with self._lock:
                self._unwritten_bytes -= len(body)

    def _lose(self, cause: str) -> None:
        with self._lock:
            self.lost += 1
        if time.monotonic() >= self._next_complaint:
            self._next_complaint = time.monotonic() + _COMPLAINT_SECONDS
            logger.critical(
                "Failure reports are being LOST (%d so far): cannot write to %s: %s. "
                "Bring the portal back, raise max_spool_bytes or set ERRATA_SPOOL_DIR.",
                self.lost,
                self._spool.path,
                cause,
            )

    def _send(self, kind: str, records: Sequence[tuple[int, bytes]]) -> None:
        try:
            self._portal.store(kind, (body for _, body in records))
        except PortalError as error:
            if error.status != 413:
                raise
            if len(records) == 1:
                self._set_aside(*records[0])
            else:
                self._send(kind, records[: len(records) // 2])
                self._send(kind, records[len(records) // 2 :])
        else:
            self._spool.remove([record_id for record_id, _ in records])

    def _set_aside(self, record_id: int, body: bytes) -> None:
        """The record holds a user's work, so it waits for a higher limit while the others go on."""
        self._oversize_until[record_id] = time.monotonic() + _OVERSIZE_RETRY_SECONDS
        message = f"A report of {len(body)} bytes waits in the spool: the portal or its proxy answers 413."
        logger.error(message)
        self._tell("ReportTooLarge", message, event_id=f"{json.loads(body)['event_id']}-413")

    def _tell(self, name: str, message: str, **fields: str) -> None:
        # Sent directly, since the spool may be what is broken.
        notice = {"exception_class": f"errata_sdk.{name}", "message": message, **fields}
        self._portal.store(LOGS, [self._encode_log(notice)])

    def _encode_log(self, fields: Mapping[str, Any]) -> bytes:
        stamp = {"event_id": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
        return json.dumps({**stamp, **self._origin, **fields}).encode()
