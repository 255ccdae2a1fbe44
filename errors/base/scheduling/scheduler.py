"""The scheduler process. Workers claim each run, so a second scheduler or a repeated message is harmless."""

import logging
import time
from collections.abc import Callable
from datetime import datetime
from threading import Thread
from typing import NoReturn

from django.db import Error, close_old_connections, connection
from django.db.models import Q
from django.db.models.functions import Now

from errors.base.core.extensions import ExtensionPoint
from errors.base.scheduling.models import Heartbeat, Schedule
from errors.base.scheduling.tasks import JOBS, MIN_CLAIM, wake_job

TICK_SECONDS = 0.25
RESEND_SECONDS = 3
WATCH_SECONDS = 10

# The checks that must go on when no worker does.
WATCHES: ExtensionPoint[Callable[[], None]] = ExtensionPoint("scheduler's own checks")

logger = logging.getLogger(__name__)


class Scheduler:
    def __init__(self) -> None:
        self.woken: dict[tuple[str, datetime], float] = {}
        self.next_heartbeat = 0.0

    def tick(self, now: float) -> None:
        if now >= self.next_heartbeat:
            self._sync_schedules_and_heartbeat()
            self.next_heartbeat = now + RESEND_SECONDS
        self.woken = {run: at for run, at in self.woken.items() if now - at < RESEND_SECONDS}
        for run in Schedule.objects.filter(name__in=JOBS, due_at__lte=Now()).values_list("name", "due_at"):
            if run not in self.woken:
                self.woken[run] = now
                wake_job(run[0])

    def _sync_schedules_and_heartbeat(self) -> None:
        Schedule.objects.bulk_create(
            [Schedule(name=name, due_at=Now()) for name in JOBS], ignore_conflicts=True
        )
        Schedule.objects.exclude(name__in=JOBS).delete()
        # A new setting or release may have shortened an interval, or the clock may have been set back.
        too_late = [Q(name=name, due_at__gt=Now() + (job.every + MIN_CLAIM)) for name, job in JOBS.items()]
        Schedule.objects.filter(Q(*too_late, _connector=Q.OR)).update(due_at=Now())
        Heartbeat.objects.update_or_create(role=Heartbeat.SCHEDULER, defaults={"seen_at": Now()})


def _watch() -> NoReturn:
    while True:
        time.sleep(WATCH_SECONDS)
        for watch in WATCHES:
            try:
                close_old_connections()
                watch()
            except Exception:
                logger.exception("%s failed", watch.__module__)


def run_scheduler() -> NoReturn:
    Thread(target=_watch, daemon=True).start()
    scheduler = Scheduler()
    while True:
        try:
            scheduler.tick(time.monotonic())
        except Error as error:
            logger.warning("The scheduler cannot reach PostgreSQL: %s", error)
            connection.close()
            time.sleep(1)
        time.sleep(TICK_SECONDS)
