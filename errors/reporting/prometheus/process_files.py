"""The folder through which one replica's web processes share their request counters.

prometheus_client looks for it once, when it is first imported, so this module imports neither it nor Django.
"""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
PREFIX = "errata-metrics-"
# A folder this young may belong to a replica that has yet to lock it.
GRACE_SECONDS = 60


@contextmanager
def shared_counters() -> Iterator[None]:
    """A private, empty folder that lasts as long as the block."""
    _remove_abandoned()
    with (
        tempfile.TemporaryDirectory(prefix=PREFIX, ignore_cleanup_errors=True) as folder,
        _locked(Path(folder)),
    ):
        os.environ[VARIABLE] = folder
        yield


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The lock ends with the last process that holds it, even after `kill -9`."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{PREFIX}*"):
        with suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.geteuid() and time.time() - status.st_mtime > GRACE_SECONDS:
                with _locked(folder):
                    shutil.rmtree(folder)
