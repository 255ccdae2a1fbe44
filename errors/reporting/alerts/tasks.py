"""The periodic work that raises and sends alerts."""

from datetime import timedelta

from errors.base.scheduling.health import background_health
from errors.base.scheduling.queues import Queue
from errors.base.scheduling.tasks import periodic
from errors.reporting.alerts.groups import follow_group_events
from errors.reporting.alerts.kinds import CONDITIONS, AlertKind, Condition
from errors.reporting.alerts.machine import failing_upkeep, filling_disk, stalled_workers
from errors.reporting.alerts.outbox import send_events, send_waiting
from errors.reporting.alerts.raising import check_conditions
from errors.reporting.alerts.spikes import group_spikes, mobile_spikes
from errors.reporting.alerts.thresholds import passed_thresholds

BUILT_IN_CONDITIONS = [
    Condition(AlertKind.SPIKE, group_spikes),
    Condition(AlertKind.MOBILE_SPIKE, mobile_spikes),
    Condition(AlertKind.METRIC, passed_thresholds),
    Condition(AlertKind.DISK, filling_disk),
    # A job that fails once is retried within five minutes.
    Condition(AlertKind.UPKEEP, failing_upkeep, min_duration=timedelta(minutes=10)),
]
# After a full restart, work is overdue until the workers have started.
STALLED_WORKERS = Condition(AlertKind.WORKER, stalled_workers, min_duration=timedelta(seconds=30))


@periodic(seconds=5, queue=Queue.ALERTS)
def alert_on_groups() -> bool:
    return follow_group_events()


@periodic(seconds=20, queue=Queue.ALERTS)
def check_alert_conditions() -> None:
    check_conditions([*BUILT_IN_CONDITIONS, *CONDITIONS])


@periodic(seconds=3, queue=Queue.ALERTS)
def send_alerts() -> bool:
    return send_waiting()


@periodic(seconds=3, queue=Queue.ALERTS)
def send_signed_events() -> bool:
    """Apart from the alerts, which must not wait behind a job's thousands of events."""
    return send_events()


def watch_workers() -> None:
    """Runs in the scheduler process, because a stalled worker cannot report itself."""
    check_conditions([STALLED_WORKERS])
    if background_health().worker_stalled:
        send_waiting()
