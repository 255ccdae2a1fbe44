"""A private, bounded queue on disk, shared by a service's processes."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

logger = logging.getLogger("errata_sdk")

_PAGE_BYTES = 4096
_BUSY_SECONDS = 30
_TURN_SECONDS = 30
_BATCH_RECORDS = 500
_BATCH_BYTES = 900_000  # Below nginx's default request limit.
_SCHEMA = f"""
PRAGMA page_size = {_PAGE_BYTES};
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, body BLOB);
CREATE INDEX IF NOT EXISTS records_by_kind ON records (kind);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value);
COMMIT;
"""

# A child forked while a connection is open would inherit SQLite's record of locks it does not hold.
_connection_lock = threading.RLock()


def _reset_lock_in_child() -> None:
    global _connection_lock
    _connection_lock = threading.RLock()


os.register_at_fork(
    before=lambda: _connection_lock.acquire(),
    after_in_parent=lambda: _connection_lock.release(),
    after_in_child=_reset_lock_in_child,
)


class Spool:
    def __init__(self, directory: Path, max_bytes: int) -> None:
        self.path = directory / "spool.sqlite3"
        self.max_bytes = max_bytes

    def put(self, kind: str, bodies: Collection[bytes], *, expendable: bool = False) -> None:
        """Stores all or raises. Expendable records get half the room, so noise cannot crowd out work."""
        room = self.max_bytes // 2 if expendable else self.max_bytes
        with self._open() as db:
            db.execute(f"PRAGMA max_page_count = {max(1, room // _PAGE_BYTES)}")
            db.executemany(
                "INSERT INTO records (kind, body) VALUES (?, ?)", [(kind, body) for body in bodies]
            )

    def oldest(self, kind: str, *, skip: Collection[int] = ()) -> dict[int, bytes]:
        """One batch by id. It stays in the spool until `remove`."""
        batch: dict[int, bytes] = {}
        size = 0
        query = "SELECT id, length(body) FROM records WHERE kind = ? ORDER BY id LIMIT ?"
        with self._open() as db:
            for record_id, length in db.execute(query, (kind, _BATCH_RECORDS + len(skip))).fetchall():
                if record_id in skip:
                    continue
                size += length + 1
                if batch and size > _BATCH_BYTES:
                    break
                if row := db.execute("SELECT body FROM records WHERE id = ?", (record_id,)).fetchone():
                    batch[record_id] = row[0]
        return batch

    def remove(self, ids: Collection[int]) -> None:
        with self._open() as db:
            db.executemany("DELETE FROM records WHERE id = ?", [(record_id,) for record_id in ids])

    def __len__(self) -> int:
        with self._open() as db:
            return int(db.execute("SELECT count(*) FROM records").fetchone()[0])

    def note(self, name: str) -> bytes | None:
        with self._open() as db:
            row = db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_note(self, name: str, value: bytes) -> None:
        with self._open() as db:
            db.execute("REPLACE INTO notes VALUES (?, ?)", (name, value))

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Lets one process send at a time. The turn expires; overlap is harmless, as ingest deduplicates."""
        now = time.time()
        try:
            with self._open() as db:
                taken = db.execute(
                    "INSERT INTO notes VALUES ('turn', ?1)"
                    " ON CONFLICT (name) DO UPDATE SET value = ?1 WHERE abs(value - ?1) > ?2",
                    (now, _TURN_SECONDS),
                ).rowcount
        except sqlite3.OperationalError:
            taken = 1  # A full disk must not stop the sending that would free it.
        try:
            yield bool(taken)
        finally:
            if taken:
                with self._open() as db:
                    db.execute("DELETE FROM notes WHERE name = 'turn' AND value = ?", (now,))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        with _connection_lock:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            status = self.path.lstat()
            if status.st_uid != os.geteuid() or status.st_mode & 0o007:
                raise PermissionError(f"{self.path} must belong to this user and be closed to others")
            try:
                with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as db, db:
                    db.execute("PRAGMA secure_delete = ON")
                    if not db.execute("PRAGMA schema_version").fetchone()[0]:
                        db.executescript(_SCHEMA)
                    yield db
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                    kept = self.path.replace(self.path.with_suffix(".damaged"))
                    logger.error("The spool is damaged. It was moved to %s and a new one begins.", kept)
                raise
