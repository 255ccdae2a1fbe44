"""Metric pages and scrapes over 30 days of logs, with attempts reported for every minute."""

import json
import statistics
from collections.abc import Iterator
from datetime import timedelta

import httpx
from django.db import connection
from django.utils import timezone

from benchmarks.data import ROUTES, SERVICES
from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.loading import PERIOD
from errors.ingest.batches import ingest
from errors.insights.kinds import OPERATION_COUNT
from errors.insights.models import AttemptSeries

TARGET_MS = 200
REPEATS = 7


def run(bench: Bench) -> Iterator[Row]:
    logs = bench.sized(20_000, 1_000_000, 10_000_000)
    bench.database(logs=logs)
    _load_attempts(bench, every=timedelta(minutes=bench.sized(60, 1)))
    headers = {"Authorization": f"Bearer {bench.key('metrics')}"}
    at = f"at {logs:,} logs"
    with httpx.Client(base_url=bench.web(), cookies=bench.cookies(), headers=headers, timeout=120) as client:
        pages = {
            metric.name: _median_ms(client, f"/admin/metrics/{metric.slug}/?period=30d")
            for metric in bench.application.metrics.all()
        }
        slowest = max(pages, key=pages.__getitem__)
        plain = _plain_chart_ms()
        work = f"The slowest 30-day metric page ({slowest}) {at}"
        yield Row(work, pages[slowest], "ms", at_most=TARGET_MS)
        yield Row("The same", pages[slowest], "ms", plain, "one GROUP BY over the logs")
        yield Row(f"All {len(pages)} metrics on one page {at}", _median_ms(client, "/admin/metrics/"), "ms")
        yield Row(f"A scrape of /metrics {at}", _median_ms(client, "/metrics"), "ms", at_most=TARGET_MS)


def _load_attempts(bench: Bench, *, every: timedelta) -> None:
    application = bench.application
    if AttemptSeries.objects.filter(application=application).exists():
        return
    now = timezone.now()
    for day in range(PERIOD.days + 1):
        minutes = [now - timedelta(days=day) - every * step for step in range(timedelta(days=1) // every)]
        counts = (
            {"service_name": service, "endpoint": route, "minute": minute.isoformat(), "attempts": 500}
            for minute in minutes
            for service in set(SERVICES)
            for route in ROUTES
        )
        ingest(application, (json.dumps(count).encode() for count in counts), kind=OPERATION_COUNT)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE attempt_rollup, attempt_series")


def _median_ms(client: httpx.Client, path: str) -> float:
    times = []
    for _ in range(REPEATS):
        with stopwatch() as seconds:
            client.get(path).raise_for_status()
        times.append(seconds() * 1000)
    return statistics.median(times)


def _plain_chart_ms() -> float:
    """The least that a page without roll-ups would have to do."""
    with connection.cursor() as cursor, stopwatch() as seconds:
        cursor.execute(
            "SELECT date_trunc('day', timestamp), error_code, route, count(*) FROM fact_error_logs "
            "WHERE timestamp > %s GROUP BY 1, 2, 3",
            [timezone.now() - PERIOD],
        )
    return seconds() * 1000
