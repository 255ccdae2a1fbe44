"""The dashboard, groups and mobile logs, among very many groups."""

import json
import random
import string
from collections.abc import Iterator

import httpx
from django.db import connection
from django.utils import timezone
from tqdm import tqdm

from benchmarks.data import log_records
from benchmarks.harness import Bench, Row, percentile, stopwatch
from benchmarks.history import phone_log
from benchmarks.loading import BATCH, PERIOD
from errors.console.groups.tasks import follow_groups
from errors.ingest.batches import ingest
from errors.mobile.kinds import MOBILE_LOG

TARGET_MS = 200


def run(bench: Bench) -> Iterator[Row]:
    count = bench.sized(4000, 100_000)
    bench.database()
    _load_groups_and_phones(bench, count)
    pages = {
        "The dashboard": "/admin/",
        "The group list": "/admin/groups/",
        "The groups of one environment": "/admin/groups/?environment=staging&sort=logs",
        "Groups by users affected": "/admin/groups/?sort=users",
        "Groups filtered by a word": "/admin/groups/?q=zzzz",
        "Mobile logs": "/admin/mobile-logs/",
        "One device's mobile logs": "/admin/mobile-logs/?device_model=Model+7",
    }
    yield from _timed(bench, pages, f"at {count:,} groups and as many mobile logs")


def _timed(bench: Bench, pages: dict[str, str], setting: str) -> Iterator[Row]:
    with httpx.Client(base_url=bench.web(), cookies=bench.cookies(), timeout=120) as client:
        for name, path in pages.items():
            client.get(path).raise_for_status()
            times = []
            for _ in range(bench.sized(5, 20)):
                with stopwatch() as seconds:
                    client.get(path).raise_for_status()
                times.append(seconds() * 1000)
            yield Row(f"{name} {setting}, p95", percentile(times, 95), "ms", at_most=TARGET_MS)


def _load_groups_and_phones(bench: Bench, count: int) -> None:
    application, chance = bench.application, random.Random(1)
    step = PERIOD * BATCH / count
    for done in tqdm(range(0, count, BATCH), "Loading groups", unit_scale=BATCH):
        until = timezone.now() - PERIOD + step * (done // BATCH + 1)
        logs = [json.loads(raw) for raw in log_records(BATCH, seed=done, until=until, over=step)]
        for log in logs:
            log["message"] += " " + "".join(chance.choices(string.ascii_lowercase, k=12))
        phones = [phone_log(chance, until - step * chance.random()) for _ in logs]
        ingest(application, (json.dumps(log).encode() for log in logs), received_at=until)
        ingest(application, phones, kind=MOBILE_LOG, received_at=until)
        while follow_groups():
            pass
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
