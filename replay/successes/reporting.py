"""How far each service's reports are complete. A send waits until a user's own retry would be known."""

from collections import defaultdict
from datetime import datetime, timedelta

from errors.base.access.models import Application
from errors.base.core.times import EPOCH
from replay.successes.models import Reporter

MAX_LAG = timedelta(seconds=30)
# Counted only while other reporters get through, so that an outage of the portal writes none off.
GIVEN_UP_AFTER = timedelta(seconds=60)

# A service's name and its case-folded environment.
Source = tuple[str, str]


class Reports:
    def __init__(self, application: Application) -> None:
        self._reporters: dict[Source, list[Reporter]] = defaultdict(list)
        for reporter in Reporter.objects.filter(application=application).order_by("-heard_at"):
            self._reporters[reporter.service_name, reporter.environment].append(reporter)

    def complete_until(self, source: Source) -> datetime | None:
        """None for a service that reports no successes."""
        if not (reporters := self._reporters.get(source)):
            return None
        running = [each for each in reporters if not each.closed]
        awaited = [each for each in running if not any(_outlasts(peer, each) for peer in running)]
        # Once all have ended, the next process may be serving without having got through yet.
        return min(each.complete_until for each in awaited or reporters[:1])

    def is_behind(self, source: Source, *, now: datetime, needed_until: datetime = EPOCH) -> bool:
        complete_until = self.complete_until(source)
        return complete_until is not None and complete_until < max(needed_until, now - MAX_LAG)


def _outlasts(peer: Reporter, silent: Reporter) -> bool:
    return peer.heard_at - max(peer.heard_since, silent.heard_at) > GIVEN_UP_AFTER
