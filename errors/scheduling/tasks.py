"""Declares periodic jobs and runs them in the workers."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

from celery import shared_task
from django.db.models.functions import Now

from errors.scheduling.models import Schedule
from errors.scheduling.wake import wake

# How long a run keeps others out. After that it is taken for dead, whether or not it is.
SHORTEST_CLAIM = timedelta(seconds=10)
LONGEST_CLAIM = timedelta(minutes=5)

Work = TypeVar("Work", bound=Callable[[], bool | None])


@dataclass(frozen=True)
class PeriodicJob:
    work: Callable[[], bool | None]
    every: timedelta


JOBS: dict[str, PeriodicJob] = {}


def periodic(*, seconds: float) -> Callable[[Work], Work]:
    """Runs a function of a `tasks` module in a worker, `seconds` after its last run ended.

    Two runs may overlap after a crash or a stall, so the function takes its own locks. It should do a few
    seconds of work at most, and return True to be run again at once.
    """

    def register(work: Work) -> Work:
        JOBS[f"{work.__module__}.{work.__name__}"] = PeriodicJob(work, timedelta(seconds=seconds))
        return work

    return register


@shared_task
def run_periodic(name: str) -> None:
    job = JOBS[name]
    schedule = Schedule.objects.filter(name=name)
    claim = min(max(job.every, SHORTEST_CLAIM), LONGEST_CLAIM)
    if not schedule.filter(due_at__lte=Now()).update(due_at=Now() + claim):
        return
    try:
        more = job.work()
    except Exception:
        schedule.update(failed_at=Now())
        raise
    schedule.update(due_at=Now() if more else Now() + job.every, finished_at=Now(), failed_at=None)
    if more:
        wake(run_periodic, name)
