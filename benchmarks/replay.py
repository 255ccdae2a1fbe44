"""Replay by one real worker to a local target: no rate limit, 32 requests at once, distinct users."""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from django.conf import settings

from benchmarks.harness import Bench, Row
from benchmarks.loading import wait_for_feeds
from benchmarks.plain_replay import replay_one
from benchmarks.replay_jobs import analyze, load, prepared, steady_rate, wait_until_delivered
from portal.stack.process import Process
from replay.jobs.control import cancel_job, start_job
from replay.models import Job, Operation
from tests.support.target import LedgerTarget
from tests.support.waiting import eventually

KINDS = {True: "deduplicates", False: "does not, so each request connects anew"}


def run(bench: Bench) -> Iterator[Row]:
    yield from _beside_the_baseline(bench)
    yield from _large_job(bench, bench.sized(10_000, 30_000, 1_000_000))


def _beside_the_baseline(bench: Bench) -> Iterator[Row]:
    plain_count, count, rounds = bench.sized(500, 1000), bench.sized(4000, 8000), range(bench.sized(1, 3))
    bench.database()
    for idempotent in KINDS:
        for number in rounds:
            load(bench, f"plain_{idempotent:d}_{number}", plain_count)
            load(bench, f"ours_{idempotent:d}_{number}", count)
    ours, plain = [bench.start("worker"), bench.start("scheduler")], _plain_worker(bench)
    try:
        wait_for_feeds()
        analyze()
        for idempotent, name in KINDS.items():
            # In turns, so that a busy moment on the machine falls on both sides.
            results = []
            for number in rounds:
                suffix = f"{idempotent:d}_{number}"
                plain_rate = _plain_rate(plain, ours, f"plain_{suffix}", reconnect=not idempotent)
                our_rate, first_ms = _our_rate(bench, f"ours_{suffix}", count, idempotent=idempotent)
                results.append((plain_rate, our_rate, first_ms))
            plain_rate, rate, first_ms = map(median, zip(*results, strict=True))
            work = f"Replay to a target that {name}"
            yield Row(work, rate, "requests/s", plain_rate, "a task a payload", at_least=6)
        yield Row("From Start to the first request", first_ms, "ms", at_most=1000)
    finally:
        plain.kill()


@contextmanager
def _frozen(processes: list[Process]) -> Iterator[None]:
    for process in processes:
        os.killpg(process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            os.killpg(process.pid, signal.SIGCONT)


def _plain_worker(bench: Bench) -> Process:
    celery = [sys.executable, "-m", "celery", "-A", "benchmarks.plain_replay", "worker"]
    environment = bench.roles.environment(PYTHONPATH=str(Path(__file__).parent.parent), C_FORCE_ROOT="1")
    command = [*celery, f"--concurrency={settings.WORKER_PROCESSES}"]
    worker = Process("baseline", command, environment, bench.folder / "plain.log")
    worker.start()
    return worker


def _plain_rate(worker: Process, ours: list[Process], service: str, *, reconnect: bool) -> float:
    """It pays neither for queueing its tasks nor for our idle roles."""
    ids = list(Operation.objects.filter(service_name=service).values_list("id", flat=True))
    with LedgerTarget() as target:
        with _frozen([worker]):
            for operation_id in ids:
                replay_one.delay(operation_id, target.url, reconnect)
        with _frozen(ours):
            rate = steady_rate(target, len(ids))
        eventually(lambda: not Operation.objects.filter(service_name=service, state="open").exists())
        return rate


def _our_rate(bench: Bench, service: str, count: int, *, idempotent: bool) -> tuple[float, float]:
    with LedgerTarget() as target:
        job = prepared(bench, service, target, idempotent=idempotent)
        started = time.time()
        start_job(bench.actor, job.pk)
        rate = steady_rate(target, count)
        wait_until_delivered(job, count)
        return rate, (target.requests[0].at - started) * 1000


def _large_job(bench: Bench, count: int) -> Iterator[Row]:
    bench.database()
    yield Row(f"Folding {count:,} logs", load(bench, "large", count), "logs/s")
    analyze()
    worker = bench.start("worker")
    bench.start("scheduler")
    with LedgerTarget() as target:
        job = prepared(bench, "large", target)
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
