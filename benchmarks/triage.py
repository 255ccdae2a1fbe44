"""The dashboard, groups, mobile logs and the timeline: among many logs, and among many groups."""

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
from benchmarks.loading import BATCH, PERIOD
from errors.console.groups.tasks import follow_groups
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog, LogGroup
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.serializers import EXAMPLE

TARGET_MS = 200


def run(bench: Bench) -> Iterator[Row]:
    logs = bench.sized(20_000, 1_000_000, 10_000_000)
    bench.database(logs=logs)
    by_size = LogGroup.objects.order_by("logs").values_list("pk", flat=True)
    log = ErrorLog.objects.order_by("-timestamp")[0]
    pages = {
        "The dashboard": "/admin/",
        "The dashboard over 30 days": "/admin/?period=30d",
        "The group list": "/admin/groups/",
        "The largest group": f"/admin/groups/{by_size.last()}/",
        "The smallest group": f"/admin/groups/{by_size.first()}/",
        "A request's timeline": f"/admin/timeline/?correlation_id={log.correlation_id}",
        "A user's timeline": f"/admin/timeline/?user_id={log.user_id}",
    }
    yield from _timed(bench, pages, f"at {logs:,} logs")

    count = bench.sized(4000, 100_000)
    bench.database()
    _load_groups_and_phones(bench, count)
    pages = {
        "The dashboard": "/admin/",
        "The group list": "/admin/groups/",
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
            for _ in range(bench.sized(5, 40)):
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
        phones = [_phone_log(chance, (until - step * chance.random()).isoformat()) for _ in logs]
        ingest(application, (json.dumps(log).encode() for log in logs), received_at=until)
        ingest(application, phones, kind=MOBILE_LOG, received_at=until)
        follow_groups()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


def _phone_log(chance: random.Random, timestamp: str) -> bytes:
    telemetry = {
        "platform": chance.choice(["ios", "android"]),
        "device_model": f"Model {chance.randrange(300)}",
    }
    log = {
        "timestamp": timestamp,
        "correlation_id": f"{chance.getrandbits(96):x}",
        "device_telemetry": telemetry,
    }
    return json.dumps(EXAMPLE | log).encode()
