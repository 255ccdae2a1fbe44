"""Replay by real workers to a local target: no rate limit, 32 requests at once, distinct users."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from django.conf import settings
from django.db import connection

from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.plain_replay import replay_one
from errors.ingest.batches import ingest
from portal.stack.process import Process
from replay.jobs.control import cancel_job, start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Job, JobState, Operation
from replay.operations.folding import catch_up
from replay.targets.changes import create_target
from tests.support.logs import record
from tests.support.target import LedgerTarget
from tests.support.waiting import eventually

BATCH = 2000


def run(bench: Bench) -> Iterator[Row]:
    for idempotent, name in ((True, "deduplicates"), (False, "does not, so each request connects anew")):
        # In turns, so that a busy moment on the machine falls on both sides.
        rounds = [
            (
                _plain_rate(bench, bench.sized(1000, 3000), reconnect=not idempotent),
                *_our_rate(bench, bench.sized(4000, 20_000), idempotent=idempotent),
            )
            for _ in range(bench.sized(1, 3))
        ]
        plain, rate, first_ms = map(median, zip(*rounds, strict=True))
        work = f"Replay to a target that {name}"
        yield Row(work, rate, "requests/s", plain, "a task a payload", at_least=6)
    yield Row("From Start to the first request", first_ms, "ms", at_most=1000)
    yield from _large_job(bench, bench.sized(10_000, 1_000_000))


def _load(bench: Bench, count: int) -> float:
    """Returns the logs folded in a second."""
    bench.database()
    for first in range(0, count, BATCH):
        numbers = range(first, min(first + BATCH, count))
        ingest(
            bench.application,
            [record(user_id=f"usr_{n}", raw_payload={"n": n, "text": "x" * 300}) for n in numbers],
        )
    with stopwatch() as seconds:
        catch_up()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    return count / seconds()


def _rate(target: LedgerTarget, count: int) -> float:
    """After the first tenth, so that neither side pays for starting up."""
    arrived = target.wait_for(count, timeout=3600)[count // 10 :]
    return len(arrived) / float(arrived[-1].at - arrived[0].at)


def _plain_rate(bench: Bench, count: int, *, reconnect: bool) -> float:
    _load(bench, count)
    celery = [sys.executable, "-m", "celery", "-A", "benchmarks.plain_replay", "worker"]
    environment = bench.roles.environment(PYTHONPATH=str(Path(__file__).parent.parent), C_FORCE_ROOT="1")
    worker = Process(
        "baseline",
        [*celery, f"--concurrency={settings.WORKER_PROCESSES}"],
        environment,
        bench.folder / "plain.log",
    )
    with LedgerTarget() as target:
        for operation_id in Operation.objects.values_list("id", flat=True):
            replay_one.delay(operation_id, target.url, reconnect)
        worker.start()
        try:
            return _rate(target, count)
        finally:
            worker.kill()


def _prepared(bench: Bench, target: LedgerTarget, *, idempotent: bool) -> Job:
    pace = {"rate_per_second": None, "concurrency": 32, "idempotent": idempotent}
    create_target(bench.actor, {"service_name": "food_fastapi", "base_url": target.url, **pace})
    job = preview_job(bench.actor, Selection(filter={}), wait_seconds=0)
    eventually(Job.objects.filter(pk=job.pk, state=JobState.PREVIEW).exists, seconds=3600)
    return job


def _our_rate(bench: Bench, count: int, *, idempotent: bool) -> tuple[float, float]:
    _load(bench, count)
    bench.start("worker")
    bench.start("scheduler")
    with LedgerTarget() as target:
        job = _prepared(bench, target, idempotent=idempotent)
        started = time.time()
        start_job(bench.actor, job.pk)
        rate = _rate(target, count)
        eventually(Job.objects.filter(pk=job.pk, counts__delivered=count).exists)
        return rate, (target.requests[0].at - started) * 1000


def _large_job(bench: Bench, count: int) -> Iterator[Row]:
    yield Row(f"Folding {count:,} logs", _load(bench, count), "logs/s")
    worker = bench.start("worker")
    bench.start("scheduler")
    with LedgerTarget() as target:
        with stopwatch() as seconds:
            job = _prepared(bench, target, idempotent=True)
        yield Row(f"A preview of {count:,}", seconds(), "s")
        started = time.time()
        start_job(bench.actor, job.pk)
        target.wait_for(count // 10, timeout=3600)
        eventually(Job.objects.filter(pk=job.pk, reserving=False).exists, seconds=3600)
        yield Row(
            f"From Start to the first of {count:,}",
            (target.requests[0].at - started) * 1000,
            "ms",
            at_most=1000,
        )
        yield Row("The largest worker process on that job, peak", _peak_mb(worker), "MB", at_most=200)
        cancel_job(bench.actor, job.pk)


def _peak_mb(worker: Process) -> float:
    children = Path(f"/proc/{worker.pid}/task/{worker.pid}/children").read_text().split()
    statuses = [Path(f"/proc/{pid}/status").read_text() for pid in (worker.pid, *children)]
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses) / 1024
