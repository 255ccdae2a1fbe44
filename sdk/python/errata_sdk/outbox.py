"""Puts records in the spool, moves them to the portal, and says loudly when it cannot."""

import hashlib
import json
import logging
import sqlite3
import threading
import time
import uuid
from collections import deque
from collections.abc import Collection, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from errata_sdk.portal import Portal, PortalError
from errata_sdk.sender import Sender
from errata_sdk.spool import Spool

logger = logging.getLogger("errata_sdk")

LOGS = "error-logs"
COUNTS = "operation-counts"
TASK_RESULTS = "task-results"
_COMPLAINT_SECONDS = 10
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
        self._unwritten_since: deque[float] = deque()
        self._senders = [self._sender(kind) for kind in (LOGS, TASK_RESULTS, COUNTS)]

    def add_log(self, fields: Mapping[str, Any], *, expendable: bool) -> Future[None] | None:
        """Writes on a thread of its own, so that a stalled disk holds up no request."""
        body, now = self._encode_log(fields), time.time()
        with self._lock:
            if self._unwritten_bytes < _MAX_UNWRITTEN_BYTES:
                saving = self._writer.submit(self._write, body, expendable, now)
                self._unwritten_bytes += len(body)
                self._unwritten_since.append(now)
                return saving
        self._lose("the disk does not keep up")
        return None

    def finish_writing(self, timeout_seconds: float) -> None:
        # At interpreter exit the executor has already finished its work, and refuses more.
        with suppress(RuntimeError):
            wait([self._writer.submit(lambda: None)], timeout_seconds)

    def add_counts(self, attempts: Mapping[tuple[str, int], int]) -> None:
        """Takes counts by route and minute since the epoch."""
        origin = {
            name: self._origin[name] for name in ("service_name", "environment") if name in self._origin
        }
        records = [
            {
                "event_id": str(uuid.uuid4()),
                **origin,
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
            self.tell("ReportsLost", f"{untold} failure reports were lost: the spool was full or unwritable.")
            self._lost_and_told += untold
        return any(sender.send_batch() for sender in self._senders)

    def waiting_since(self) -> float | None:
        """The time of the oldest log that the portal has neither got nor been told is set aside."""
        # In this order, since a log moves from memory to the spool.
        with self._lock:
            unwritten = self._unwritten_since[0] if self._unwritten_since else None
        return min(filter(None, (unwritten, self._spool.waiting_since(LOGS))), default=None)

    def tell(self, name: str, message: str, **fields: str) -> None:
        """Sends a log about the SDK itself. It goes directly, since the spool may be what is broken."""
        notice = {"exception_class": f"errata_sdk.{name}", "message": message, **fields}
        self._portal.store(LOGS, [self._encode_log(notice)])

    def _write(self, body: bytes, expendable: bool, since: float) -> None:
        try:
            self._spool.put(LOGS, [body], expendable=expendable, since=since)
        except (OSError, sqlite3.Error) as error:
            self._lose(str(error))
        finally:
            with self._lock:
                self._unwritten_bytes -= len(body)
                self._unwritten_since.popleft()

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

    def _sender(self, kind: str) -> Sender:
        def store(bodies: Collection[bytes]) -> None:
            self._portal.store(kind, bodies)

        return Sender(self._spool, kind, store=store, probe=lambda: store([]), announce=self._announce)

    def _announce(self, body: bytes, error: PortalError) -> None:
        message = f"A report of {len(body)} bytes is set aside in the spool: {error}."
        # From the bytes, since the record may be one that cannot be parsed.
        event_id = f"set-aside-{hashlib.sha256(body).hexdigest()[:32]}"
        self.tell("ReportTooLarge" if error.status == 413 else "ReportSetAside", message, event_id=event_id)

    def _encode_log(self, fields: Mapping[str, Any]) -> bytes:
        stamp = {"event_id": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
        return json.dumps({**stamp, **self._origin, **fields}).encode()
