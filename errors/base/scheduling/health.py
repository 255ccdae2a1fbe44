"""Whether the background work is moving. Read by web processes, since a stalled one cannot report itself."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Min
from django.utils import timezone

from errors.base.scheduling.models import Heartbeat, Schedule

STALLED_AFTER = timedelta(minutes=1)


@dataclass(frozen=True)
class BackgroundHealth:
    scheduler_seen_at: datetime | None
    scheduler_stalled: bool
    # How long the oldest due periodic job has waited for a worker.
    overdue: timedelta
    failing_jobs: list[str]

    @property
    def worker_stalled(self) -> bool:
        return not self.scheduler_stalled and self.overdue > STALLED_AFTER


def background_health() -> BackgroundHealth:
    now = timezone.now()
    seen_at = Heartbeat.objects.filter(role=Heartbeat.SCHEDULER).values_list("seen_at", flat=True).first()
    oldest = Schedule.objects.filter(due_at__lt=now).aggregate(at=Min("due_at"))["at"] or now
    return BackgroundHealth(
        scheduler_seen_at=seen_at,
        # A time in the future was written before the clock was set back.
        scheduler_stalled=seen_at is None or abs(now - seen_at) > STALLED_AFTER,
        overdue=now - oldest,
        failing_jobs=list(Schedule.objects.exclude(failed_at=None).values_list("name", flat=True)),
    )
