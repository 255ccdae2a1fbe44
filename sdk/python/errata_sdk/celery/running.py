"""A file of the tasks that a worker has taken from its broker for good, and not finished.

Nothing else would remember them if the whole worker were killed. Each worker holds its own file locked, so
one that is not locked is a dead worker's.
"""

import json
import marshal
import os
import struct
import threading
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from errata_sdk.celery.messages import Message
from errata_sdk.locks import LockedFile

# Past this much of finished tasks, the rest moves to a new file.
_MAX_STALE_BYTES = 1_000_000
# A task's number, and the length of the message that follows. None follows once the task has ended.
_HEAD = struct.Struct("<QI")


class RunningTasks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._file: LockedFile | None = None
        self._numbers = count(1)
        self._entries: dict[int, bytes] = {}
        self._stale_bytes = 0

    def add(self, message: Message) -> int:
        """Returns the number to remove it by. Raises OSError."""
        number, encoded = next(self._numbers), _encode(message)
        entry = _HEAD.pack(number, len(encoded)) + encoded
        with self._lock:
            if self._file is None or self._stale_bytes > _MAX_STALE_BYTES:
                self._start_file()
            self._write(entry)
            self._entries[number] = entry
        return number

    def remove(self, number: int) -> None:
        with self._lock:
            if entry := self._entries.pop(number, None):
                self._stale_bytes += len(entry)
                self._write(_HEAD.pack(number, 0))

    def abandon(self) -> None:
        """Whatever is left becomes a dead worker's."""
        with self._lock:
            file, self._file, self._entries = self._file, None, {}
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
        # Writing into room that the file already has costs much less than growing it.
        with suppress(AttributeError, OSError):
            os.posix_fallocate(file.descriptor, 0, _MAX_STALE_BYTES)
        old, self._file, self._stale_bytes = self._file, file, 0
        try:
            self._write(b"".join(self._entries.values()))
        finally:
            if old:
                old.delete()

    def _write(self, entry: bytes) -> None:
        if self._file and (written := os.write(self._file.descriptor, entry)) < len(entry):
            # A torn entry would spoil those after it.
            os.ftruncate(self._file.descriptor, os.lseek(self._file.descriptor, -written, os.SEEK_CUR))
            raise OSError("the disk is full")


def _encode(message: Message) -> bytes:
    """This runs for every task, and JSON is too slow for that."""
    fields: Any = tuple(message)
    try:
        return marshal.dumps(fields)
    except ValueError:
        # RabbitMQ adds times to the headers of a message that has waited.
        fields = tuple(message._replace(headers=json.loads(json.dumps(message.headers, default=str))))
        return marshal.dumps(fields)


def _unfinished(content: bytes) -> Iterator[Message]:
    entries, end = {}, 0
    while (start := end + _HEAD.size) <= len(content):
        number, size = _HEAD.unpack_from(content, end)
        if not number:
            break
        entries[number] = content[start : (end := start + size)]
    for entry in filter(None, entries.values()):
        # A worker that was killed as it wrote this had not acknowledged the task.
        with suppress(EOFError, TypeError, ValueError):
            yield Message(*marshal.loads(entry))
