"""What an admin does now and then, on few logs and on many. It expires the oldest day, so it runs last."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import httpx
from django.utils import timezone

from benchmarks.data import SERVICES
from benchmarks.harness import Bench, Row, stopwatch
from errors.logs.models import ErrorLog
from errors.logs.partitions import day_bounds, partition_days
from errors.registry.drafts import save_code
from portal.stack.process import Process
from replay.models import Target
from replay.targets.changes import create_target
from tests.support.processes import ERRATA, free_port, is_ready
from tests.support.target import refusing_url
from tests.support.waiting import eventually

Timing = tuple[str, float]


def run(bench: Bench) -> Iterator[Row]:
    yield from _start_up()
    for logs in (20_000, *bench.sized([], [1_000_000], [10_000_000])):
        bench.database(logs=logs)
        background = [bench.start("worker"), bench.start("scheduler")]
        with stopwatch() as seconds:
            url = bench.web()
        headers = {"Authorization": f"Bearer {bench.key()}"}
        with httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=600) as api:
            timings = [
                ("`errata web` until it is ready", seconds()),
                _publish(bench, api),
                *_erasures(bench, api),
                *_previews(bench, api),
            ]
        for process in background:
            process.stop()
        for work, took in [*timings, _retention(bench)]:
            yield Row(f"{work}, at {logs:,} logs", took, "s")


def _start_up() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for which in ("The first", "A later"):
            port = free_port()
            environment = os.environ | {"ERRATA_DATA_DIR": f"{folder}/data"}
            stack = Process("up", [ERRATA, "up", "--port", str(port)], environment, Path(folder, "up.log"))
            try:
                with stopwatch() as seconds:
                    stack.start()
                    stack.wait_until(partial(is_ready, f"http://127.0.0.1:{port}"))
            finally:
                stack.stop()
            yield Row(f"{which} `errata up`, until it is ready", seconds(), "s")


def _publish(bench: Bench, api: httpx.Client) -> Timing:
    save_code(bench.actor, "ERR-702", {"owner": f"team {timezone.now():%f}"})
    with stopwatch() as seconds:
        assert api.post("/releases", json={}).json()["created"]
    return "Publishing through the API", seconds()


def _erasures(bench: Bench, api: httpx.Client) -> Iterator[Timing]:
    users = ErrorLog.objects.exclude(user_id="").order_by("-timestamp").values_list("user_id", flat=True)
    newest = users.filter(application=bench.application)
    user = {"user_id": newest[0]}
    with stopwatch() as seconds:
        logs = api.post("/erasures/preview", json=user).json()["logs"]
    yield "Previewing an erasure through the API", seconds()
    with stopwatch() as seconds:
        erasure = api.post("/erasures", json=user).json()
        eventually(lambda: api.get(f"/erasures/{erasure['id']}").json()["finished_at"], seconds=600)
    assert not users.filter(**user).exists()
    yield f"Erasing a user with {logs} logs through the API", seconds()
    command = [ERRATA, "erase-user", newest[0], "--yes"]
    with stopwatch() as seconds:
        subprocess.run(command, env=bench.roles.environment(), check=True, capture_output=True)
    yield "`errata erase-user`", seconds()


def _previews(bench: Bench, api: httpx.Client) -> Iterator[Timing]:
    """Nothing is started, so nothing is sent."""
    with refusing_url() as url:
        for service in set(SERVICES) - set(Target.objects.values_list("service_name", flat=True)):
            create_target(bench.actor, {"service_name": service, "base_url": url})
    newest = ErrorLog.objects.filter(application=bench.application).latest("timestamp").timestamp

    def ready(job_id: int) -> Any:
        return api.get(f"/replay-jobs/{job_id}").json()["state"] == "preview"

    for name, age in (("an hour", timedelta(hours=1)), ("a day", timedelta(days=1))):
        selection = {"filter": {"since": (newest - age).isoformat()}}
        with stopwatch() as seconds:
            job_id = api.post("/replay-jobs", json=selection).json()["id"]
            eventually(partial(ready, job_id), seconds=3600)
        logs = api.get(f"/replay-jobs/{job_id}").json()["preview"]["logs"]
        yield f"Previewing the replay of {name}, {logs:,} logs, through the API", seconds()


def _retention(bench: Bench) -> Timing:
    """No request was recovered, so each is copied to its operation first: the worst case."""
    oldest = partition_days()[0]
    logs = ErrorLog.objects.filter(received_at__lt=day_bounds(oldest)[1]).count()
    days = {"ERRATA_RETENTION_DAYS": str((timezone.now().date() - oldest).days - 1)}
    command = [ERRATA, "shell", "-c", "from errors.privacy.expiry import *\nwhile apply_retention(): pass"]
    with stopwatch() as seconds:
        subprocess.run(command, env=bench.roles.environment(**days), check=True, capture_output=True)
    assert oldest not in partition_days()
    return f"Expiring a day of {logs:,} unrecovered logs", seconds()
