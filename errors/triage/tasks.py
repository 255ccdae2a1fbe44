from errors.scheduling.tasks import periodic
from errors.triage.feeds import TRIAGE_FEED
from errors.triage.following import follow_logs


@periodic(seconds=1)
def follow_groups() -> bool:
    return TRIAGE_FEED.read(follow_logs, limit=5000)
