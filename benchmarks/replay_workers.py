"""One job on one, two and four workers. Each body has a secret, to decrypt and to mask in its answer."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.loading import wait_for_feeds
from benchmarks.replay_jobs import (
    ANSWER,
    analyze,
    load,
    per_second,
    prepared,
    scale_workers,
    wait_until_delivered,
)
from replay.jobs.control import start_job
from replay.models import Job
from tests.support.replaying import noting_senders
from tests.support.target import LedgerTarget

WORKERS, CONCURRENCY = (1, 2, 4), 128


class Round(NamedTuple):
    rate: float
    busy_cores: float
    job: Job


def _order(n: int) -> dict[str, Any]:
    lines = [{"sku": f"A-{n}-{line}", "name": "Oat milk, 1 l", "quantity": line} for line in range(10)]
    return {"order": n, "card_token": f"tok_{n:08d}Zq7kLm2Xv9", "lines": lines}


def run(bench: Bench) -> Iterator[Row]:
    count, numbers = bench.sized(3000, 5000), range(bench.sized(1, 3))
    bench.database()
    for number in numbers:
        for workers in WORKERS:
            load(bench, f"shop_{number}_{workers}", count, _order)
    rounds: dict[int, list[Round]] = {workers: [] for workers in WORKERS}
    with noting_senders() as senders_of:
        bench.start("scheduler")
        running = [bench.start("worker")]
        wait_for_feeds()
        analyze()
        # Up, down and up again, which takes turns with the fewest restarts.
        for number in numbers:
            for workers in WORKERS[:: -1 if number % 2 else 1]:
                scale_workers(bench, running, workers)
                rounds[workers].append(_round(bench, f"shop_{number}_{workers}", count))
        counts = [Counter(senders_of(each.job)[count // 5 :]) for each in rounds[WORKERS[-1]]]
    rates = {workers: median(each.rate for each in rounds[workers]) for workers in WORKERS}
    for workers, rate in rates.items():
        baseline = rates[1] if workers > 1 else None
        yield Row(f"One job, workers: {workers}", rate, "requests/s", baseline, "one worker")
        yield Row(f"Cores busy, of {os.cpu_count()}", median(each.busy_cores for each in rounds[workers]), "")
    parts = [sorted(100 * sent / each.total() for sent in each.values()) for each in counts]
    least = median(each[0] if len(each) == WORKERS[-1] else 0 for each in parts)
    yield Row("The smallest part that one of four workers sent", least, "%", at_least=20)
    yield Row("The largest", median(each[-1] for each in parts), "%", at_most=30)


def _round(bench: Bench, service: str, count: int) -> Round:
    """Leaves out the first fifth, in which the workers join."""
    with LedgerTarget(lambda _: ANSWER) as target:
        job = prepared(bench, service, target, concurrency=CONCURRENCY)
        start_job(bench.actor, job.pk)
        target.wait_for(count // 5)
        before = _busy_seconds()
        with stopwatch() as seconds:
            arrived = target.wait_for(count, timeout=600)
        busy_cores = (_busy_seconds() - before) / seconds()
        wait_until_delivered(job, count)
    return Round(per_second(arrived[count // 5 :]), busy_cores, job)


def _busy_seconds() -> float:
    user, nice, system, _idle, _waiting, irq, soft_irq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + soft_irq) / os.sysconf("SC_CLK_TCK")
