"""Ingest with every role running on the same cores, counted until each log is folded, grouped and indexed."""

import time
from collections.abc import Iterator
from statistics import median

from django.utils import timezone

from benchmarks.harness import Bench, Row, group_memory_mb, stopwatch
from benchmarks.ingest import post_batches, post_singly
from benchmarks.loading import wait_for_feeds
from errors.logs.partitions import create_partitions

SETTLING_SECONDS = 8


def run(bench: Bench) -> Iterator[Row]:
    bench.database()
    create_partitions([timezone.now().date()])
    url = bench.web()
    bench.start("worker")
    bench.start("scheduler")
    time.sleep(SETTLING_SECONDS)
    memory = sum(map(group_memory_mb, [*bench.roles.started, bench.services.redis]))
    yield Row("Idle web, worker, scheduler and Redis (PSS)", memory, "MB", at_most=500)

    plain_url, seconds = bench.plain_web("benchmarks.plain_ingest"), bench.sized(10, 120)
    plain = [post_singly(bench, plain_url).per_second for _ in range(2)]
    load = post_singly(bench, url, seconds)
    with stopwatch() as backlog:
        wait_for_feeds()
    rate = load.requests / (seconds + backlog())
    yield Row("The workers' backlog when the load ends", backlog(), "s")
    plain += [post_singly(bench, plain_url).per_second for _ in range(2)]
    yield Row(f"One log a request for {seconds} s", rate, "logs/s", median(plain), "plain DRF", at_least=3)
    yield Row("The same, as acknowledged", load.per_second, "logs/s", median(plain), "plain DRF")

    count = bench.sized(10_000, 100_000)
    posting = count / post_batches(bench, url, count)
    with stopwatch() as backlog:
        wait_for_feeds()
    yield Row("Batches of 1,000", count / (posting + backlog()), "logs/s")
