"""Files that one process holds at a time. The kernel lets go of them when that process dies."""

import fcntl
import os
from pathlib import Path
from typing import Self

_held: set["LockedFile"] = set()


class LockedFile:
    def __init__(self, path: Path, descriptor: int) -> None:
        self.path = path
        self.descriptor = descriptor

    @classmethod
    def take(cls, path: Path, *, create: bool = False) -> Self | None:
        """None if another holds the file or it is gone."""
        if create:
            make_private_folder(path.parent)
        try:
            file = cls(path, os.open(path, os.O_RDWR | os.O_NOFOLLOW | (os.O_CREAT if create else 0), 0o600))
        except FileNotFoundError:
            return None
        _held.add(file)
        is_ours = False
        try:
            fcntl.flock(file.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Its last holder may have deleted it after we opened it.
            is_ours = os.fstat(file.descriptor).st_nlink > 0
        except BlockingIOError:
            pass
        finally:
            if not is_ours:
                file.release()
        return file if is_ours else None

    def release(self) -> None:
        if self in _held:
            _held.discard(self)
            os.close(self.descriptor)

    def delete(self) -> None:
        try:
            self.path.unlink(missing_ok=True)
        finally:
            self.release()


def make_private_folder(folder: Path) -> None:
    """As `mkdir -p`, which would leave the folders above open to others."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def _release_in_child() -> None:
    """A child's copies would keep the locks after its parent's death."""
    for file in list(_held):
        file.release()


os.register_at_fork(after_in_child=_release_in_child)
