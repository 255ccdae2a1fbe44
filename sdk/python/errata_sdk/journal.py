"""Where a process notes each success before it answers, so that killing the process loses none.

One `write` to the page cache is all that a request can afford. A process appends to a file that it holds
locked, and swaps it for a new one at every tick. Any process then moves the unlocked files to the spool.
"""

import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from errata_sdk.locks import LockedFile

_STAMP_BYTES = 32
# Writing into room that the file already has costs a request much less than growing it.
_RESERVED_BYTES = 256 * 1024


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._file: LockedFile | None = None
        self._is_used = False

    def append(self, entry: bytes) -> None:
        """Raises OSError unless all of it was written."""
        with self._lock:
            file = self._file = self._file or self._new_file()
            # The newline comes first, so that a torn entry does not spoil the next.
            line = b"\n%b" % entry if self._is_used else b"%.3f\n%b" % (time.time(), entry)
            self._is_used = True
            if os.write(file.descriptor, line) < len(line):
                raise OSError("the disk is full")

    def rotate(self) -> None:
        """Hands over what has been appended, and has a file ready for the next request."""
        if self._is_used or self._file is None:
            replacement = None
            with suppress(OSError):
                replacement = self._new_file()
            self._swap(replacement)

    def close(self) -> None:
        self._swap(None)

    def finished_files(self) -> Iterator[tuple[float, list[bytes]]]:
        """The time and entries of each file that no process writes. It is deleted once it has been used."""
        for path in self._paths():
            if file := LockedFile.take(path):
                try:
                    since, entries = _time_of(path), path.read_bytes().rstrip(b"\0").split(b"\n")[1:]
                    if since and entries:
                        yield since, entries
                    file.delete()
                finally:
                    file.release()

    def waiting_since(self) -> float | None:
        """The time of the oldest entry of any process."""
        return min(filter(None, map(_time_of, self._paths())), default=None)

    def _paths(self) -> list[Path]:
        return list(self._folder.glob("*.journal"))

    def _new_file(self) -> LockedFile:
        # A peer may take a new file for an abandoned one before it is locked.
        while not (file := LockedFile.take(self._folder / f"{uuid.uuid4().hex}.journal", create=True)):
            pass
        with suppress(AttributeError, OSError):
            os.posix_fallocate(file.descriptor, 0, _RESERVED_BYTES)
        return file

    def _swap(self, replacement: LockedFile | None) -> None:
        with self._lock:
            old, self._file, self._is_used = self._file, replacement, False
        if old:
            old.release()


def _time_of(path: Path) -> float | None:
    try:
        with path.open("rb") as file:
            if not (stamp := file.readline(_STAMP_BYTES).rstrip(b"\0")):
                return None
            with suppress(ValueError):
                return float(stamp)
            return os.fstat(file.fileno()).st_mtime
    except FileNotFoundError:
        return None
