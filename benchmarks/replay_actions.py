"""What an engineer does to a whole set of operations, on few and on many. Nothing is sent."""

import json
from collections.abc import Iterator
from datetime import timedelta
from typing import Any
from uuid import uuid4

import httpx
from django.db import connection
from django.utils import timezone

from benchmarks.data import log_records
from benchmarks.harness import Bench, Row
from benchmarks.loading import wait_for_feeds
from benchmarks.preview import previewed, serving
from benchmarks.timings import Timings
from errors.ingest.batches import ingest
from replay.models import Job
from replay.successes.models import UnmatchedSuccesses
from tests.support.waiting import eventually

ROUNDS = 3
BATCH = 1000
FIX = [{"op": "add", "path": "/source", "value": "replay"}]


def run(bench: Bench) -> Iterator[Row]:
    for count in (100, bench.sized(2000, 20_000, 200_000)):
        bench.database()
        for first in range(0, count, BATCH):
            ingest(bench.application, log_records(min(BATCH, count), seed=first))
        timings = Timings()
        with serving(bench) as client:
            wait_for_feeds()
            with connection.cursor() as cursor:
                cursor.execute("VACUUM ANALYZE")
            for _ in range(ROUNDS):
                _job(client, timings)
                _decisions(client, timings)
                _successes(client, timings, count)
        yield from timings.rows(f"{count:,} logs")


def _post(client: httpx.Client, path: str, **body: Any) -> Any:
    return client.post(f"/api/v1/{path}", json=body).raise_for_status().json()


def _job(client: httpx.Client, timings: Timings) -> None:
    with timings.of("A preview with a fix"):
        job_id = previewed(client, operations={"state": "open"}, patch=FIX)["id"]
    job, page, api = (
        Job.objects.filter(pk=job_id),
        f"/admin/replay/jobs/{job_id}",
        f"/api/v1/replay-jobs/{job_id}",
    )
    timings.get("The preview's page", client, f"{page}/")
    with timings.of("Start, until all are reserved"):
        _post(
            client, f"replay-jobs/{job_id}/start", start_at=(timezone.now() + timedelta(days=1)).isoformat()
        )
        eventually(job.filter(reserving=False).exists, seconds=600)
    timings.get("The job's page", client, f"{page}/")
    timings.get("The job in the API", client, api)
    timings.get("The page of its operations", client, f"{page}/operations/")
    timings.get("Its operations in the API", client, f"{api}/operations")
    timings.get("The list of operations, filtered by the job", client, f"/api/v1/operations?job_id={job_id}")
    timings.get("Its report as CSV", client, f"{api}/report")
    with timings.of("Cancel, until all are released"):
        _post(client, f"replay-jobs/{job_id}/cancel")
        eventually(job.filter(counts__pending=0).exists, seconds=600)


def _decisions(client: httpx.Client, timings: Timings) -> None:
    timings.get("The page of open operations", client, "/admin/replay/operations/?state=open")
    timings.get("The incident report's page", client, "/admin/incident/")
    timings.get("The incident report in the API", client, "/api/v1/incident-report")
    with timings.of("Dismissing up to 5,000"):
        dismissed = _post(client, "operations/dismiss", operations={"state": "open"}, reason="Timing")
    with timings.of("Undoing that"):
        _post(client, "operations/undismiss", **dismissed, reason="Timing")


def _successes(client: httpx.Client, timings: Timings, count: int) -> None:
    """In batches, as the SDK posts them."""
    write = {"service_name": "food_fastapi", "method": "PUT", "path": "/cart", "body_sha256": "0" * 64}
    write["started_at"] = timezone.now().isoformat()
    batches = [
        "\n".join(json.dumps(write | {"user_id": uuid4().hex}) for _ in range(min(BATCH, count)))
        for _ in range(0, count, BATCH)
    ]
    with timings.of("As many successes, until matched"):
        for batch in batches:
            answer = client.post(
                "/api/v1/successes", content=batch, headers={"Content-Type": "application/x-ndjson"}
            )
            assert answer.json()["accepted"] == min(BATCH, count)
        eventually(lambda: not UnmatchedSuccesses.objects.exists(), seconds=600)
