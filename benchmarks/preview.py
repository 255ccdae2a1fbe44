"""Previews through the API, against a bare INSERT ... SELECT of as many rows into the same table."""

import random
import time
from collections.abc import Iterator
from datetime import datetime
from statistics import median
from typing import Any
from uuid import uuid4

import httpx
from django.db import connection

from benchmarks.data import SERVICES
from benchmarks.harness import Bench, Row, stopwatch
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog
from replay.models import Item, Job, Target
from replay.operations.folding import catch_up
from replay.targets.changes import create_target
from tests.support.logs import record
from tests.support.target import refusing_url

ROUNDS = 3
SMALL = 10_000
NO_JOB = 0
_BARE = """
INSERT INTO replay_item (
    job_id, operation_id, happened_at, seen_attempts, tries, reserved, may_be_repeated, state, reason
)
SELECT %(job_id)s, id, first_at, attempts, 0, false, false, 'pending', '' FROM replay_operation
WHERE id IN (
    SELECT operation_id FROM log_recovery JOIN fact_error_logs AS log ON log.id = log_id
    WHERE log.application_id = %(application_id)s AND log.timestamp >= %(since)s
)
"""


def run(bench: Bench) -> Iterator[Row]:
    bench.database()
    _add_unlike_requests(bench, SMALL)
    with serving(bench) as api:
        yield _compared(bench, api, SMALL, ", each with a path and headers of its own")
    bench.database(logs=bench.sized(20_000, 1_000_000, 10_000_000))
    with serving(bench) as api:
        for count in (SMALL, *bench.sized([], [200_000], [1_000_000])):
            yield _compared(bench, api, count)


def serving(bench: Bench) -> httpx.Client:
    """Starts every role, and gives each service a target that nothing listens at."""
    with refusing_url() as url:
        for service in set(SERVICES) - set(Target.objects.values_list("service_name", flat=True)):
            create_target(bench.actor, {"service_name": service, "base_url": url})
    bench.start("worker")
    bench.start("scheduler")
    headers = {"Authorization": f"Bearer {bench.key()}"}
    return httpx.Client(base_url=bench.web(), headers=headers, cookies=bench.cookies(), timeout=600)


def time_of_newest(bench: Bench, count: int) -> datetime:
    """From when on the newest `count` logs happened."""
    times = ErrorLog.objects.filter(application=bench.application).values_list("timestamp", flat=True)
    return times.order_by("-timestamp")[min(count, times.count()) - 1]


def previewed(api: httpx.Client, **request: Any) -> dict[str, Any]:
    job: dict[str, Any] = api.post("/api/v1/replay-jobs", json=request).raise_for_status().json()
    while job["state"] == "preparing":
        time.sleep(0.1)
        job = api.get(f"/api/v1/replay-jobs/{job['id']}").json()
    return job


def _compared(bench: Bench, api: httpx.Client, count: int, remark: str = "") -> Row:
    since, rounds = time_of_newest(bench, count), []
    for _ in range(ROUNDS):
        with stopwatch() as bare, connection.cursor() as cursor:
            cursor.execute(_BARE, {"job_id": NO_JOB, "application_id": bench.application.pk, "since": since})
            rows = cursor.rowcount
        _forget(NO_JOB)
        with stopwatch() as ours:
            job = previewed(api, filter={"since": since.isoformat()})
        assert job["preview"]["operations"] == rows
        _forget(job["id"])
        rounds.append((ours(), bare()))
    seconds, baseline = map(median, zip(*rounds, strict=True))
    return Row(f"A preview of {count:,} logs{remark}", seconds, "s", baseline, "INSERT ... SELECT", at_most=5)


def _forget(job_id: int) -> None:
    Item.objects.filter(job_id=job_id).delete()
    Job.objects.filter(pk=job_id).delete()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM replay_item")


def _add_unlike_requests(bench: Bench, count: int) -> None:
    """No two are alike to the rules, so each is checked by itself."""
    chance, common = random.Random(1), {"Host": "api.example", "Accept": "*/*", "User-Agent": "okhttp/4.12"}
    records = (
        record(
            user_id=f"usr_{n}",
            endpoint=f"/api/v1/orders/{chance.randrange(10**9)}/pay",
            idempotency_key=str(uuid4()),
            headers=common | {"X-Request-Id": str(uuid4()), "Accept-Language": "ru"},
        )
        for n in range(count)
    )
    ingest(bench.application, records)
    catch_up()
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
