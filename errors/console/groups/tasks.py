from errors.base.scheduling.queues import Queue
from errors.base.scheduling.tasks import periodic
from errors.console.groups.following import follow_logs
from errors.console.groups.models import TRIAGE_FEED
from errors.console.groups.succession import find_successors


@periodic(seconds=1, queue=Queue.ALERTS)
def follow_groups() -> bool:
    """Alerts about new groups and regressions wait for this."""
    return find_successors() or TRIAGE_FEED.read(follow_logs, limit=5000)
