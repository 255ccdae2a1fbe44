"""Memory of each role through ingest, replay, pages and the directory at once: ten minutes, or an hour."""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import httpx
from django.utils import timezone
from tqdm import tqdm

from benchmarks.data import SERVICES, log_records
from benchmarks.harness import Bench, Row, group_memory_mb
from benchmarks.ingest import PATH
from errors.logs.models import ErrorLog
from errors.registry.directory import PATH as DIRECTORY
from replay.targets.changes import create_target
from tests.support.target import LedgerTarget

PAGES = ["/admin/", "/admin/groups/", f"{PATH}?q=гречка", f"{PATH}?since=15m", "/metrics", "/admin/metrics/"]


def run(bench: Bench) -> Iterator[Row]:
    seconds = bench.sized(20, 600, 3600)
    bench.database()
    url = bench.web()
    bench.start("worker")
    bench.start("scheduler")
    processes = [*bench.roles.started, bench.services.redis]
    connect = partial(
        httpx.Client,
        base_url=url,
        headers={"Authorization": f"Bearer {bench.key()}"},
        cookies=bench.cookies(),
        timeout=120,
    )
    until = time.monotonic() + seconds

    def repeat(work: Callable[[httpx.Client], int], pause: float) -> int:
        done = 0
        with connect() as client:
            while time.monotonic() < until:
                done += work(client)
                time.sleep(pause)
        return done

    with LedgerTarget() as target, ThreadPoolExecutor(4) as threads:
        for service in set(SERVICES):
            pace = {"rate_per_second": 100, "idempotent": True}
            create_target(bench.actor, {"service_name": service, "base_url": target.url, **pace})
        jobs = ((partial(_post, 1), 0.02), (partial(_post, 500), 2), (_browse, 1), (_replay, 10))
        singly, in_batches, *others = [threads.submit(repeat, *job) for job in jobs]
        samples = []
        with tqdm(desc="Soaking", total=seconds, unit="s") as progress:
            while (left := until - time.monotonic()) > 0:
                samples.append([group_memory_mb(process) for process in processes])
                progress.update(seconds - int(left) - progress.n)
                time.sleep(2)
        logs = singly.result() + in_batches.result()
        assert all(other.result() for other in others)
        assert ErrorLog.objects.count() == logs, "An acknowledged log is missing."
        work = f"after {seconds} s, {logs:,} logs and {len(target.applied):,} replays"
    fifth = len(samples) // 5
    for process, memory in zip(processes, zip(*samples, strict=True), strict=True):
        early, late = statistics.median(memory[fifth : 2 * fifth]), statistics.median(memory[-fifth:])
        yield Row(
            f"Memory (PSS) of {process.name} {work}", late, "MB", early, "the second fifth", at_most=1.1
        )


def _post(count: int, client: httpx.Client) -> int:
    answer = client.post(PATH, content=b"\n".join(log_records(count)))
    return int(answer.raise_for_status().json()["accepted"])


def _browse(client: httpx.Client) -> int:
    return len([client.get(path).raise_for_status() for path in (*PAGES, f"/api/v1/{DIRECTORY}")])


def _replay(client: httpx.Client) -> int:
    recent = {"filter": {"since": (timezone.now() - timedelta(seconds=3)).isoformat()}}
    job = client.post("/api/v1/replay-jobs", json=recent).raise_for_status().json()
    address = f"/api/v1/replay-jobs/{job['id']}"
    while job["state"] == "preparing":
        time.sleep(0.5)
        job = client.get(address).json()
    return int(client.post(f"{address}/start").is_success)
