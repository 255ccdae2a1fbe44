"""The scheduler hangs for days, until a midnight after which no partition has been prepared."""

import os
import shutil
import signal
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from drills.promises import verify
from drills.report import CannotRunError, Check
from drills.scene import Scene, comes_true, under_load
from tests.support.clock import Clock
from tests.support.instance import Instance

LEAD = timedelta(seconds=8)
PARTITIONS = (
    "SELECT right(inhrelid::regclass::text, 8) FROM pg_inherits WHERE inhparent = 'fact_error_logs'::regclass"
)
DAYS_WITH_LOGS = "SELECT DISTINCT (received_at AT TIME ZONE 'UTC')::date FROM fact_error_logs"


def midnight(folder: Path, *, seed: int) -> Iterator[Check]:
    if not shutil.which("cc"):
        raise CannotRunError("it needs a C compiler")
    with Clock() as clock:
        portal = Instance(folder)
        portal.environment |= clock.environment
        with under_load(portal, seed) as scene:
            yield from _cross(scene, clock)
            yield from verify(scene)


def _cross(scene: Scene, clock: Clock) -> Iterator[Check]:
    comes_true(lambda: len(scene.rows(PARTITIONS)) > 1)
    scheduler = scene.portal.child("scheduler")
    os.kill(scheduler, signal.SIGSTOP)
    try:
        unprepared = _last_partition(scene) + timedelta(days=1)
        clock.set(unprepared - LEAD)
        both_days = {((unprepared - LEAD).date(),), (unprepared.date(),)}
        crossed = comes_true(lambda: both_days <= set(scene.rows(DAYS_WITH_LOGS)))
        refused = scene.senders.answers.total() - scene.senders.answers[200]
        yield Check("Ingest crosses midnight alone", crossed and not refused, f"{refused} requests failed")
        said = scene.portal.run("doctor", "--only", "scheduler")
        yield Check(
            "The doctor names the scheduler", "PROBLEM  scheduler" in said.stdout, said.stdout.strip()
        )
    finally:
        os.kill(scheduler, signal.SIGCONT)
    ahead = comes_true(lambda: _last_partition(scene) > unprepared)
    yield Check("Upkeep catches up", ahead, f"partitions reach {_last_partition(scene).date()}")


def _last_partition(scene: Scene) -> datetime:
    return datetime.fromisoformat(max(scene.rows(PARTITIONS))[0]).replace(tzinfo=UTC)
