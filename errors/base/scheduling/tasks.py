"""Declares periodic jobs and runs them in the workers."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from celery import shared_task
from django.db import Error, connection
from django.db.models.functions import Now

from errors.base.scheduling.models import Schedule
from errors.base.scheduling.queues import Queue
from errors.base.scheduling.wake import wake

# A run claims its job by moving `due_at` ahead by its interval, within these bounds, and keeps renewing that.
MIN_CLAIM = timedelta(seconds=10)
MAX_CLAIM = timedelta(minutes=5)

Work = TypeVar("Work", bound=Callable[[], bool | None])


@dataclass(frozen=True)
class PeriodicJob:
    work: Callable[[], bool | None]
    every: timedelta
    queue: Queue = Queue.UPKEEP


JOBS: dict[str, PeriodicJob] = {}


def periodic(*, seconds: float, queue: Queue = Queue.UPKEEP) -> Callable[[Work], Work]:
    """Runs a function of a `tasks` module in a worker, `seconds` after its last run ended.

    Two runs may overlap after a worker froze, so the function takes its own locks, and gives up when one is
    held. It should do a few seconds of work at most, and return True to be run again at once.
    """

    def register(work: Work) -> Work:
        JOBS[f"{work.__module__}.{work.__name__}"] = PeriodicJob(work, timedelta(seconds=seconds), queue)
        return work

    return register


def wake_job(name: str) -> None:
    wake(run_periodic, name, queue=JOBS[name].queue)


@shared_task
def run_periodic(name: str) -> None:
    job = JOBS[name]
    schedule = Schedule.objects.filter(name=name)
    claim = min(max(job.every, MIN_CLAIM), MAX_CLAIM)
    if not schedule.filter(due_at__lte=Now()).update(due_at=Now() + claim):
        return
    try:
        with _renewing(name, claim):
            more = job.work()
    except Exception:
        schedule.update(failed_at=Now())
        raise
    schedule.update(due_at=Now() if more else Now() + job.every, finished_at=Now(), failed_at=None)
    if more:
        wake_job(name)


@contextmanager
def _renewing(name: str, claim: timedelta) -> Iterator[None]:
    """Keeps the claim while this process lives, so that a slow job occupies one process and no more."""
    finished = threading.Event()

    def renew() -> None:
        while not finished.wait(claim.total_seconds() / 3):
            with suppress(Error):
                Schedule.objects.filter(name=name).update(due_at=Now() + claim)
            connection.close()

    thread = threading.Thread(target=renew, name="claim", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
