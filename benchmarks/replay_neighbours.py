"""Small requests, alone and beside a job of 1 MB bodies to another target. Neither has a rate limit."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks.harness import Bench, Row
from benchmarks.loading import wait_for_feeds
from benchmarks.replay_jobs import (
    ANSWER,
    analyze,
    load,
    per_second,
    prepared,
    previewed,
    scale_workers,
    wait_until_delivered,
)
from replay.jobs.control import start_job
from replay.worker_leases import SENDER, holders
from tests.support.replaying import add_target
from tests.support.target import LedgerTarget
from tests.support.waiting import eventually

WORKERS, HEAVY = (1, 2), 40
TEXT = "Two litres of oat milk, a dozen eggs and rye bread. " * 20_000


def _document(n: int) -> dict[str, Any]:
    """Its secret makes it the costly kind: decrypted for each send, and scanned for each answer."""
    return {"n": n, "card_token": f"tok_{n:08d}Zq7kLm2Xv9", "text": TEXT}


def run(bench: Bench) -> Iterator[Row]:
    count, numbers = bench.sized(3000, 4000), range(bench.sized(1, 3))
    bench.database()
    load(bench, "heavy", HEAVY, _document)
    for workers in WORKERS:
        for number in numbers:
            load(bench, f"alone_{workers}_{number}", count)
            load(bench, f"beside_{workers}_{number}", count)
    bench.start("scheduler")
    running = [bench.start("worker")]
    wait_for_feeds()
    analyze()
    with LedgerTarget(lambda _: ANSWER) as heavy:
        add_target(bench.actor, heavy.url, "heavy", idempotent=True)
        for workers in WORKERS:
            scale_workers(bench, running, workers)
            rounds = [
                (
                    _alone(bench, f"alone_{workers}_{number}", count),
                    *_beside(bench, f"beside_{workers}_{number}", count, heavy),
                )
                for number in numbers
            ]
            alone, beside, heavy_rate = map(median, zip(*rounds, strict=True))
            work = f"Small requests beside 1 MB bodies, workers: {workers}"
            yield Row(work, beside, "requests/s", alone, "alone", at_least=0.8)
            yield Row("The 1 MB bodies meanwhile", heavy_rate, "requests/s")


def _alone(bench: Bench, service: str, count: int) -> float:
    with LedgerTarget() as target:
        job = prepared(bench, service, target)
        start_job(bench.actor, job.pk)
        arrived = target.wait_for(count, timeout=600)
        wait_until_delivered(job, count)
    return per_second(arrived[count // 4 :])


def _beside(bench: Bench, service: str, count: int, heavy: LedgerTarget) -> tuple[float, float]:
    """The rates of both."""
    heavy.requests.clear()
    heavy.applied.clear()
    with LedgerTarget() as target:
        job, heavy_job = prepared(bench, service, target), previewed(bench, "heavy", reason="A round")
        start_job(bench.actor, job.pk)
        start_job(bench.actor, heavy_job.pk, trial=0)
        arrived = target.wait_for(count, timeout=600)
        wait_until_delivered(job, count)
    documents = heavy.wait_for(HEAVY, timeout=600)
    wait_until_delivered(heavy_job, HEAVY)
    eventually(lambda: not holders(SENDER))
    both = [each for each in arrived[count // 4 :] if documents[0].at <= each.at <= documents[-1].at]
    meanwhile = [each for each in documents if each.at <= both[-1].at]
    return per_second(both), len(meanwhile) / (both[-1].at - documents[0].at)
