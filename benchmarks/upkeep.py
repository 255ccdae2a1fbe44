"""What an admin does now and then, on few logs and on many. It expires the oldest day, so it runs last."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import httpx
from django.utils import timezone

from benchmarks.harness import Bench, Row, stopwatch
from errors.logs.models import ErrorLog
from errors.logs.partitions import day_bounds, partition_days
from errors.registry.drafts import save_code
from portal.stack.process import Process
from tests.support.ports import free_port
from tests.support.processes import ERRATA, is_ready
from tests.support.waiting import eventually

ERASURES = 5


def run(bench: Bench) -> Iterator[Row]:
    yield from _start_up()
    for logs in (20_000, *bench.sized([], [1_000_000], [10_000_000])):
        bench.database(logs=logs)
        background = [bench.start("worker"), bench.start("scheduler")]
        with stopwatch() as seconds:
            url = bench.web()
        headers = {"Authorization": f"Bearer {bench.key()}"}
        with httpx.Client(base_url=f"{url}/api/v1", headers=headers, timeout=600) as api:
            rows = [
                Row("`errata web` until it is ready", seconds(), "s"),
                _publish(bench, api),
                *_erasures(bench, api),
            ]
        for process in background:
            process.stop()
        for row in [*rows, _retention(bench)]:
            yield replace(row, work=f"{row.work}, at {logs:,} logs")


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


def _publish(bench: Bench, api: httpx.Client) -> Row:
    save_code(bench.actor, "ERR-702", {"owner": f"team {timezone.now():%f}"})
    with stopwatch() as seconds:
        assert api.post("/releases", json={}).json()["created"]
    return Row("Publishing through the API", seconds(), "s")


def _erasures(bench: Bench, api: httpx.Client) -> Iterator[Row]:
    users = ErrorLog.objects.exclude(user_id="").order_by("-timestamp").values_list("user_id", flat=True)
    newest = users.filter(application=bench.application)

    def is_finished(erasure: Any) -> bool:
        return bool(erasure["finished_at"] or api.get(f"/erasures/{erasure['id']}").json()["finished_at"])

    rounds = []
    for _ in range(ERASURES):
        user = {"user_id": newest[0]}
        with stopwatch() as previewing:
            logs = api.post("/erasures/preview", json=user).json()["logs"]
        with stopwatch() as erasing:
            eventually(partial(is_finished, api.post("/erasures", json=user).json()), seconds=600)
        assert not users.filter(**user).exists()
        rounds.append((logs, previewing(), erasing()))
    logs, previewed, erased = map(median, zip(*rounds, strict=True))
    yield Row("Previewing an erasure through the API", previewed, "s")
    yield Row(f"Erasing a user with {logs} logs through the API", erased, "s", at_most=0.5)
    command = [ERRATA, "erase-user", newest[0], "--yes"]
    with stopwatch() as seconds:
        subprocess.run(command, env=bench.roles.environment(), check=True, capture_output=True)
    yield Row("`errata erase-user`", seconds(), "s")


def _retention(bench: Bench) -> Row:
    """Each unrecovered request is copied to its operation first."""
    oldest = partition_days()[0]
    logs = ErrorLog.objects.filter(received_at__lt=day_bounds(oldest)[1]).count()
    days = {"ERRATA_RETENTION_DAYS": str((timezone.now().date() - oldest).days - 1)}
    command = [ERRATA, "shell", "-c", "from errors.privacy.expiry import *\nwhile apply_retention(): pass"]
    with stopwatch() as seconds:
        subprocess.run(command, env=bench.roles.environment(**days), check=True, capture_output=True)
    assert oldest not in partition_days()
    return Row(f"Expiring a day of {logs:,} logs, nearly all unrecovered", seconds(), "s")
