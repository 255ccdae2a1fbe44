"""Metric pages and scrapes over 30 days of logs, with attempts reported for every minute."""

import statistics
from collections.abc import Iterator

import httpx
from django.db import connection
from django.utils import timezone

from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.loading import PERIOD

TARGET_MS, ALL_METRICS_MS = 200, 100
REPEATS = 7


def run(bench: Bench) -> Iterator[Row]:
    logs = bench.sized(20_000, 1_000_000, 10_000_000)
    bench.database(logs=logs)
    headers = {"Authorization": f"Bearer {bench.key('metrics')}"}
    at = f"at {logs:,} logs"
    with httpx.Client(base_url=bench.web(), cookies=bench.cookies(), headers=headers, timeout=120) as client:
        for period in ("24h", "7d", "30d"):
            took = _median_ms(client, f"/admin/metrics/?period={period}")
            yield Row(f"All metrics on one page over {period} {at}", took, "ms", at_most=ALL_METRICS_MS)
        pages = {
            metric.slug: _median_ms(client, f"/admin/metrics/{metric.slug}/?period=30d")
            for metric in bench.application.metrics.all()
        }
        slowest = max(pages, key=pages.__getitem__)
        plain = _plain_chart_ms()
        work = f"The slowest 30-day metric page ({slowest}) {at}"
        yield Row(work, pages[slowest], "ms", at_most=TARGET_MS)
        yield Row("The same", pages[slowest], "ms", plain, "one GROUP BY over the logs")
        for slug in ("ingestion-pipeline-delay", "mttr"):
            yield Row(f"The 30-day page of {slug} {at}", pages[slug], "ms", at_most=TARGET_MS)
        yield Row(f"A scrape of /metrics {at}", _median_ms(client, "/metrics"), "ms", at_most=TARGET_MS)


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
