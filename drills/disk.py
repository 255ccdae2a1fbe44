"""The data directory's disk fills up, stays full for a while, and gets room again."""

import contextlib
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from drills.promises import verify
from drills.report import CannotRunError, Check
from drills.scene import comes_true, under_load
from tests.support.instance import Instance

DISK_MEGABYTES = 200
FULL_SECONDS = 20


def disk(folder: Path, *, seed: int) -> Iterator[Check]:
    portal = Instance(folder)
    with _small_disk(portal.data_dir), under_load(portal, seed) as scene:
        ballast = portal.data_dir / "ballast"

        def refuses() -> bool:
            # Again each time, since PostgreSQL frees a little now and then.
            _fill(ballast)
            return scene.senders.answers[503] > 0

        yield Check("A full disk is refused, not acknowledged", comes_true(refuses), "waited for a 503")
        time.sleep(FULL_SECONDS)
        ballast.unlink()
        moving = scene.ingest_moves() and scene.replay_moves()
        yield Check("Ingest and replay come back unaided", moving, "once there was room")
        yield from verify(scene)


@contextlib.contextmanager
def _small_disk(path: Path) -> Iterator[None]:
    path.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={DISK_MEGABYTES}m,mode=700", "tmpfs", str(path)]
    if subprocess.run(command, capture_output=True, check=False).returncode:
        raise CannotRunError("it mounts a small tmpfs, which needs root")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", str(path)], check=True)


def _fill(ballast: Path) -> None:
    assert ballast.parent.is_mount(), "only the drill's own disk may be filled"
    with contextlib.suppress(OSError), ballast.open("ab", buffering=0) as file:
        for _ in range(DISK_MEGABYTES):
            file.write(bytes(1024 * 1024))
