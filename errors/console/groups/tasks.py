from errors.base.scheduling.queues import Queue
from errors.base.scheduling.tasks import periodic
from errors.console.groups.following import TRIAGE_FEED, follow_logs


@periodic(seconds=1, queue=Queue.ALERTS)
def follow_groups() -> bool:
    """Alerts about new groups and regressions wait for this."""
    return TRIAGE_FEED.read(follow_logs, limit=5000)
