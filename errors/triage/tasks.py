from errors.scheduling.queues import Queue
from errors.scheduling.tasks import periodic
from errors.triage.feeds import TRIAGE_FEED
from errors.triage.following import follow_logs


@periodic(seconds=1, queue=Queue.ALERTS)
def follow_groups() -> bool:
    """Alerts about new groups and regressions wait for this."""
    return TRIAGE_FEED.read(follow_logs, limit=5000)
