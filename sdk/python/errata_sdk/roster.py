"""The reporters that share a spool. Each has a file, so that the living can speak for the dead."""

import os
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from errata_sdk.locks import LockedFile

# How long missing successes hold a service's replays back after their process has ended.
GAP_SECONDS = 24 * 3600
_MAX_DEPARTED = 100
_GAP_FORMAT = b"%020.3f"


class Checkpoint(NamedTuple):
    reporter: str
    complete_to: float
    closed: bool


@dataclass
class _Departed:
    file: LockedFile
    left_at: float


class Roster:
    """A reporter's file holds the time of the first success that it dropped, or zero."""

    def __init__(self, folder: Path) -> None:
        self.id = uuid.uuid4().hex
        self.gap_since: float | None = None
        self._folder = folder
        self._file: LockedFile | None = None
        self._departed: dict[str, _Departed] = {}

    def join(self) -> None:
        """Takes the file's room now, since a gap may have to be noted on a full disk."""
        if self._file is None:
            self._file = LockedFile.take(self._folder / f"{self.id}.reporter", create=True)
            self._save()

    def note_gap(self, since: float) -> None:
        self.gap_since = min(since, self.gap_since or since)
        with suppress(OSError):
            self._save()

    def adopt_departed(self) -> None:
        for path in self._folder.glob("*.reporter"):
            if len(self._departed) < _MAX_DEPARTED and (file := LockedFile.take(path)):
                self._departed[path.stem] = _Departed(file, time.time())

    def checkpoints(self, complete_to: float, *, leaving_at: float | None) -> list[Checkpoint]:
        """This reporter's, and those of the departed. `complete_to` holds for the whole shared spool."""
        reporters = [(self.id, self.gap_since, leaving_at)]
        reporters += [(name, _gap_in(each.file), each.left_at) for name, each in self._departed.items()]
        return [
            Checkpoint(name, min(complete_to, gap), closed=False)
            if gap
            else Checkpoint(name, complete_to, closed=left_at is not None and left_at <= complete_to)
            for name, gap, left_at in reporters
        ]

    def forget_closed(self, checkpoints: list[Checkpoint]) -> None:
        for reporter in (each.reporter for each in checkpoints if each.closed):
            if reporter != self.id:
                self._departed.pop(reporter).file.delete()
            elif file := self._file:
                self._file = None
                file.delete()

    def leave(self) -> None:
        """Whatever is not closed yet passes to the next process."""
        files, self._file = [self._file, *(each.file for each in self._departed.values())], None
        self._departed.clear()
        for file in filter(None, files):
            file.release()

    def _save(self) -> None:
        if file := self._file:
            os.pwrite(file.descriptor, _GAP_FORMAT % (self.gap_since or 0), 0)


def _gap_in(file: LockedFile) -> float | None:
    if time.time() - os.fstat(file.descriptor).st_mtime < GAP_SECONDS:
        with suppress(ValueError):
            return float(os.pread(file.descriptor, 64, 0)) or None
    return None
