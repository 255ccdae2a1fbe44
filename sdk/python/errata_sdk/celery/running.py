"""A file of the tasks that a worker has taken from its broker for good, and not finished.

Nothing else would remember them if the whole worker were killed. Each worker holds its own file locked, so
one that is not locked is a dead worker's.
"""

import json
import os
import threading
import uuid
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

from errata_sdk.celery.messages import Message
from errata_sdk.locks import LockedFile

# Past this much of finished tasks, the rest moves to a new file.
_MAX_STALE_BYTES = 1_000_000

_encode = json.JSONEncoder(default=str, check_circular=False).encode


class RunningTasks:
    """A line is a number, a body and the rest of a message. The number alone says that it has ended."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._file: LockedFile | None = None
        self._numbers = count()
        self._lines: dict[int, bytes] = {}
        self._stale_bytes = 0

    def add(self, message: Message) -> int:
        """Returns the number to remove it by. Raises OSError."""
        name, task_id, headers, delivery, body, started_at = message
        number, rest = next(self._numbers), _encode((name, task_id, headers, delivery, started_at))
        # The newline comes first, so that a torn line does not spoil the next.
        line = b"\n%d %b %b" % (number, b2a_base64(body or b"", newline=False), rest.encode())
        with self._lock:
            if self._file is None or self._stale_bytes > _MAX_STALE_BYTES:
                self._start_file()
            self._write(line)
            self._lines[number] = line
        return number

    def remove(self, number: int) -> None:
        with self._lock:
            if line := self._lines.pop(number, None):
                self._stale_bytes += len(line)
                self._write(b"\n%d" % number)

    def abandon(self) -> None:
        """Whatever is left becomes a dead worker's."""
        with self._lock:
            file, self._file, self._lines = self._file, None, {}
        if file:
            file.release()

    def of_dead_workers(self) -> Iterator[Message]:
        """A file is deleted once its tasks have been used."""
        for path in self._folder.glob("*.running"):
            if file := LockedFile.take(path):
                try:
                    yield from _unfinished(path.read_bytes())
                    file.delete()
                finally:
                    file.release()

    def _start_file(self) -> None:
        # A peer may take a new file for an abandoned one before it is locked.
        while not (file := LockedFile.take(self._folder / f"{uuid.uuid4().hex}.running", create=True)):
            pass
        old, self._file, self._stale_bytes = self._file, file, 0
        try:
            self._write(b"".join(self._lines.values()))
        finally:
            if old:
                old.delete()

    def _write(self, line: bytes) -> None:
        if self._file and os.write(self._file.descriptor, line) < len(line):
            raise OSError("the disk is full")


def _unfinished(content: bytes) -> Iterator[Message]:
    entries = {}
    for line in content.split(b"\n"):
        number, _, entries[number] = line.partition(b" ")
    for entry in filter(None, entries.values()):
        body, _, rest = entry.partition(b" ")
        with suppress(ValueError):
            name, task_id, headers, delivery, started_at = json.loads(rest)
            yield Message(name, task_id, headers, delivery, a2b_base64(body) or None, started_at)
