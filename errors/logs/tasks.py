from datetime import timedelta

from django.utils import timezone

from errors.base.scheduling.tasks import periodic
from errors.logs.partitions import create_partitions

DAYS_AHEAD = 3


@periodic(seconds=3600)
def create_partitions_ahead() -> None:
    """Ingest makes a missing partition itself. This only spares it the work."""
    today = timezone.now().date()
    create_partitions(today + timedelta(days=ahead) for ahead in range(DAYS_AHEAD))
