"""Fills a database through the real ingest code, while real workers fold and index."""

import time
from datetime import timedelta

from django.db import connection
from django.db.models import Sum
from django.utils import timezone
from tqdm import tqdm

from benchmarks.data import log_records
from benchmarks.history import add_history
from errors.base.access.actors import system_actor
from errors.base.access.models import Application
from errors.ingest.batches import ingest
from errors.logs.models import FeedEntry, LogSeries
from tests.support.processes import Roles

PERIOD = timedelta(days=30)
BATCH = 2000


def stored_logs() -> int:
    """Including those that have expired since."""
    return LogSeries.objects.aggregate(logs=Sum("logs"))["logs"] or 0


def load_logs(application: Application, count: int, roles: Roles) -> None:
    if stored_logs() < count:
        _ingest_logs(application, count, roles)
    if count:
        add_history(system_actor(application), count)


def _ingest_logs(application: Application, count: int, roles: Roles) -> None:
    background = [roles.start("worker"), roles.start("scheduler")]
    start, step = timezone.now() - PERIOD, PERIOD * min(BATCH / count, 1)
    for number, done in enumerate(tqdm(range(0, count, BATCH), "Loading logs", unit_scale=BATCH), start=1):
        until = min(start + step * number, timezone.now())
        ingest(
            application,
            log_records(min(BATCH, count - done), seed=number, until=until, over=step),
            received_at=until,
        )
    wait_for_feeds()
    for process in background:
        process.stop()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def wait_for_feeds() -> None:
    """Until every stored log has been folded and indexed. Needs a worker and the scheduler."""
    total = FeedEntry.objects.count()
    with tqdm(desc="Folding and indexing", total=total, delay=2) as progress:
        while waiting := FeedEntry.objects.count():
            progress.update(total - waiting - progress.n)
            time.sleep(0.2)
