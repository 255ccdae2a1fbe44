"""A private, bounded queue on disk, shared by a service's processes."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from errata_sdk.locks import make_private_folder

logger = logging.getLogger("errata_sdk")

_PAGE_BYTES = 4096
_BUSY_SECONDS = 30
_BATCH_RECORDS = 500
_BATCH_BYTES = 900_000  # Below nginx's default request limit.
# `user_version` 0 has only the records and notes. Its processes can go on using an upgraded file.
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS records (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, body BLOB)",
    "CREATE INDEX IF NOT EXISTS records_by_kind ON records (kind)",
    "CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value)",
    "ALTER TABLE records ADD COLUMN saved_at REAL DEFAULT {now}",
    "CREATE INDEX records_by_age ON records (kind, saved_at)",
    "CREATE TABLE suspects (id INTEGER PRIMARY KEY, kind TEXT, strikes INTEGER, cause TEXT, tried_at REAL)",
    "CREATE TRIGGER acquit AFTER DELETE ON records BEGIN DELETE FROM suspects WHERE id = old.id; END",
    "PRAGMA user_version = 1",
)
# A record that has failed this often, alone, while the portal was answering, is set aside.
MAX_STRIKES = 3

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


class Suspect(NamedTuple):
    """A record that was in a request which failed while the portal was answering. It goes alone."""

    id: int
    strikes: int
    cause: str
    tried_at: float


class Spool:
    def __init__(self, directory: Path, max_bytes: int, on_damage: Callable[[], None] | None = None) -> None:
        self.path = directory / "spool.sqlite3"
        self.max_bytes = max_bytes
        self._on_damage = on_damage

    def put(
        self, kind: str, bodies: Collection[bytes], *, expendable: bool = False, since: float | None = None
    ) -> None:
        """Stores all or raises. Expendable records get half the room, so noise cannot crowd out work."""
        room = self.max_bytes // 2 if expendable else self.max_bytes
        saved_at = since or time.time()
        with self._open() as db:
            db.execute(f"PRAGMA max_page_count = {max(1, room // _PAGE_BYTES)}")
            db.executemany(
                "INSERT INTO records (kind, body, saved_at) VALUES (?, ?, ?)",
                [(kind, body, saved_at) for body in bodies],
            )

    def oldest(self, kind: str) -> dict[int, bytes]:
        """One batch by id, without suspects. It stays in the spool until `remove`."""
        query = "SELECT id, length(body) FROM records WHERE kind = ? AND id NOT IN (SELECT id FROM suspects)"
        ids: list[int] = []
        size = 0
        with self._open() as db:
            sizes = db.execute(f"{query} ORDER BY id LIMIT ?", (kind, _BATCH_RECORDS)).fetchall()
            for record_id, length in sizes:
                size += length + 1
                if ids and size > _BATCH_BYTES:
                    break
                ids.append(record_id)
            return _bodies(db, ids)

    def read(self, ids: Collection[int]) -> dict[int, bytes]:
        with self._open() as db:
            return _bodies(db, ids)

    def suspects(self, kind: str) -> list[Suspect]:
        """The least suspect first."""
        query = "SELECT id, strikes, cause, tried_at FROM suspects WHERE kind = ? ORDER BY strikes, id"
        with self._open() as db:
            return [Suspect(*row) for row in db.execute(query, (kind,))]

    def suspect(self, ids: Collection[int], strikes: int, cause: str) -> None:
        with self._open() as db:
            db.executemany(
                "REPLACE INTO suspects SELECT id, kind, ?, ?, ? FROM records WHERE id = ?",
                [(strikes, cause, time.time(), record_id) for record_id in ids],
            )

    def set_aside(self) -> dict[int, str]:
        """The cause for each record that the portal would not take. They are tried again now and then."""
        with self._open() as db:
            return dict(db.execute("SELECT id, cause FROM suspects WHERE strikes >= ?", (MAX_STRIKES,)))

    def waiting_since(self, kind: str, *, with_set_aside_after: float = float("inf")) -> float | None:
        """When the oldest record was saved. Of those set aside, only the ones saved after the given time."""
        with self._open() as db:
            row = db.execute(
                "SELECT saved_at FROM records WHERE kind = ?"
                " AND (saved_at > ? OR id NOT IN (SELECT id FROM suspects WHERE strikes >= ?))"
                " ORDER BY saved_at LIMIT 1",
                (kind, with_set_aside_after, MAX_STRIKES),
            ).fetchone()
        return row[0] if row else None

    def clear(self) -> None:
        with self._open() as db:
            db.execute("DELETE FROM records")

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
    def _open(self) -> Iterator[sqlite3.Connection]:
        with _connection_lock:
            make_private_folder(self.path.parent)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            status = self.path.lstat()
            if status.st_uid != os.geteuid() or status.st_mode & 0o007:
                raise PermissionError(f"{self.path} must belong to this user and be closed to others")
            try:
                with closing(sqlite3.connect(self.path, timeout=_BUSY_SECONDS)) as db, db:
                    db.execute("PRAGMA secure_delete = ON")
                    if not db.execute("PRAGMA user_version").fetchone()[0]:
                        _upgrade(db)
                    yield db
            except sqlite3.DatabaseError as error:
                if getattr(error, "sqlite_errorname", "") in ("SQLITE_CORRUPT", "SQLITE_NOTADB"):
                    kept = self.path.replace(self.path.with_suffix(".damaged"))
                    logger.error("The spool is damaged. It was moved to %s and a new one begins.", kept)
                    if self._on_damage:
                        self._on_damage()
                raise


def _upgrade(db: sqlite3.Connection) -> None:
    db.executescript(f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = FULL; BEGIN IMMEDIATE;")
    if not db.execute("PRAGMA user_version").fetchone()[0]:
        for statement in _SCHEMA:
            db.execute(statement.format(now=time.time()))
    db.commit()


def _bodies(db: sqlite3.Connection, ids: Collection[int]) -> dict[int, bytes]:
    query = f"SELECT id, body FROM records WHERE id IN ({','.join('?' * len(ids))}) ORDER BY id"
    return dict(db.execute(query, list(ids)))
