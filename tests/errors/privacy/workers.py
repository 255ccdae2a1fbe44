from django.utils.module_loading import autodiscover_modules

from errors.base.scheduling.tasks import JOBS
from errors.logs.models import FeedEntry
from errors.privacy.expiry import readers


def read_feeds():
    """Runs the periodic jobs of the packages that read logs, until the feeds are empty."""
    autodiscover_modules("tasks")
    for _ in range(5):
        for name, job in JOBS.items():
            if not name.startswith(("errors.privacy", "errors.reporting.loki", "errors.ingest.sources")):
                job.work()
        if not FeedEntry.objects.filter(feed__in=readers()).exists():
            return
    raise AssertionError(f"Unread: {set(FeedEntry.objects.values_list('feed', flat=True))}")
