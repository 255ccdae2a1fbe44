from errors.base.scheduling.queues import Queue
from errors.base.scheduling.tasks import periodic
from errors.reporting.alerts.groups import follow_group_events
from errors.reporting.alerts.kinds import CONDITIONS
from errors.reporting.alerts.outbox import send_waiting
from errors.reporting.alerts.raising import check_conditions


@periodic(seconds=5, queue=Queue.ALERTS)
def alert_on_groups() -> bool:
    return follow_group_events()


@periodic(seconds=20, queue=Queue.ALERTS)
def check_alert_conditions() -> None:
    check_conditions(list(CONDITIONS))


@periodic(seconds=3, queue=Queue.ALERTS)
def send_alerts() -> bool:
    return send_waiting()
