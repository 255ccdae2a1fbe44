"""Ingest with every role running on the same cores, counted until each log is folded, grouped and indexed."""

import time
from collections.abc import Iterator
from statistics import median

from django.utils import timezone

from benchmarks.harness import Bench, Row, group_memory_mb, stopwatch
from benchmarks.ingest import post_batches, post_singly
from benchmarks.loading import wait_for_feeds
from benchmarks.released import install_released
from errors.logs.partitions import create_partitions

SETTLING_SECONDS = 8


def run(bench: Bench) -> Iterator[Row]:
    yield from _single_logs(bench)
    yield from _batches(bench)


def _start_roles(bench: Bench) -> str:
    bench.start("worker")
    bench.start("scheduler")
    url = bench.web()
    time.sleep(SETTLING_SECONDS)
    return url


def _backlog_seconds() -> float:
    with stopwatch() as seconds:
        wait_for_feeds()
    return seconds()


def _single_logs(bench: Bench) -> Iterator[Row]:
    bench.database()
    create_partitions([timezone.now().date()])
    url = _start_roles(bench)
    memory = sum(map(group_memory_mb, [*bench.roles.started, bench.services.redis]))
    yield Row("Idle web, worker, scheduler and Redis (PSS)", memory, "MB", at_most=500)

    plain_url, seconds = bench.plain_web("benchmarks.plain_ingest"), bench.sized(10, 120)
    rounds = []
    for _ in range(bench.sized(1, 3)):
        plain = post_singly(bench, plain_url, 10)
        load = post_singly(bench, url, seconds)
        backlog = _backlog_seconds()
        rounds.append((load.requests / (seconds + backlog), plain.per_second, backlog, load.p99_ms))
    rates, plain_rates, backlogs, slowest = zip(*rounds, strict=True)
    work = f"One log a request for {seconds} s"
    yield Row(work, median(rates), "logs/s", median(plain_rates), "plain DRF", at_least=3)
    yield Row(f"{work}, p99", median(slowest), "ms")
    yield Row("The workers' longest backlog when the load ends", max(backlogs), "s", at_most=5)


def _batches(bench: Bench) -> Iterator[Row]:
    released, count = install_released(bench.folder), bench.sized(10_000, 100_000)

    def rate(key: str) -> float:
        posting = count / post_batches(bench, _start_roles(bench), count, key)
        return count / (posting + _backlog_seconds())

    before, ours = [], []
    for _ in range(bench.sized(1, 3)):
        before.append(rate(bench.other_version(released)))
        bench.database()
        ours.append(rate(bench.key("ingest")))
    yield Row("Batches of 1,000", median(ours), "logs/s", median(before), "0.2.0", at_least=1.5)
