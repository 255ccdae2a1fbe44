"""Runs in the scheduler process, because a stalled worker cannot report itself."""

from datetime import timedelta

from errors.base.scheduling.health import background_health
from errors.reporting.alerts.kinds import AlertKind, Condition
from errors.reporting.alerts.machine import stalled_workers
from errors.reporting.alerts.outbox import send_waiting
from errors.reporting.alerts.raising import check_conditions

# After a restart of everything, the work is overdue until the workers have started.
STALLED_WORKERS = Condition(AlertKind.WORKER, stalled_workers, patience=timedelta(seconds=30))


def watch_workers() -> None:
    check_conditions([STALLED_WORKERS])
    if background_health().worker_stalled:
        send_waiting()
