"""Ingest through HTTP, with authentication, masking, deduplication and fsync on, and the workers stopped."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx
from django.db import connection, transaction
from django.utils import timezone

from benchmarks.data import plain_records
from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.loading import wait_for_feeds
from benchmarks.wrk import Load, wrk
from errors.logs.models import ErrorLog
from errors.logs.partitions import create_partitions

PATH = "/api/v1/error-logs"
BATCH = 1000
# Each request is one of the sample records under a correlation id of its own, so none is a duplicate.
SINGLE_LOGS = """
local records, sent = {{}}, 0
for line in io.lines("{file}") do records[#records + 1] = line end
function request()
  sent = sent + 1
  local id = string.format('%08x-{run}', math.random(2^31))
  return wrk.format("POST", nil, nil, (records[sent % #records + 1]:gsub("CORRELATION", id .. sent, 1)))
end
"""


def run(bench: Bench) -> Iterator[Row]:
    yield from _single_logs(bench)
    yield from _batches(bench)


def post_singly(bench: Bench, url: str, seconds: int = 0) -> Load:
    samples = bench.folder / "samples.ndjson"
    marked = (
        record.replace(b'"correlation_id": "', b'"correlation_id": "CORRELATION')
        for record in plain_records(5000)
    )
    samples.write_bytes(b"\n".join(marked))
    headers = {"Authorization": f"Bearer {bench.key('ingest')}", "Content-Type": "application/json"}
    before = ErrorLog.objects.count()
    script = SINGLE_LOGS.format(file=samples, run=before)
    load = wrk(url + PATH, seconds=seconds or bench.sized(2, 6), headers=headers, script=script)
    assert ErrorLog.objects.count() - before >= load.requests, "An acknowledged log is missing."
    return load


def _single_logs(bench: Bench) -> Iterator[Row]:
    bench.database()
    create_partitions([timezone.now().date()])
    plain_url, url = bench.plain_web("benchmarks.plain_ingest"), bench.web()
    # In turns, so that a busy moment on the machine falls on both sides.
    rounds = [[post_singly(bench, each) for each in (plain_url, url)] for _ in range(bench.sized(1, 5))]
    plain, ours = (median(load.per_second for load in loads) for loads in zip(*rounds, strict=True))
    work = "One 1 KB log a request, 32 connections"
    yield Row(work, ours, "logs/s", plain, "plain DRF", at_least=4)
    yield Row(f"{work}, p99", max(load.p99_ms for _, load in rounds), "ms", at_most=50)
    with ThreadPoolExecutor(1) as thread:
        directory = thread.submit(
            wrk, f"{url}/api/v1/auth/error-directory", seconds=bench.sized(2, 6), connections=2
        )
        post_singly(bench, url)
    yield Row("The directory while ingest runs flat out, p99", directory.result().p99_ms, "ms", at_most=50)


def post_batches(bench: Bench, url: str, count: int, key: str = "") -> float:
    bodies = [b"\n".join(plain_records(BATCH)) for _ in range(count // BATCH)]
    headers = {"Authorization": f"Bearer {key or bench.key('ingest')}"}
    with stopwatch() as seconds:
        answers = post_all(url + PATH, bodies, headers)
    assert sum(answer.json()["accepted"] for answer in answers) == count
    return count / seconds()


def post_all(url: str, bodies: list[bytes], headers: dict[str, str]) -> list[httpx.Response]:
    # Enough threads that both web processes get some of the connections. Plain HTTP needs no certificates.
    with httpx.Client(headers=headers, timeout=120, verify=False) as client, ThreadPoolExecutor(8) as threads:
        return list(threads.map(lambda body: client.post(url, content=body), bodies))


def _batches(bench: Bench) -> Iterator[Row]:
    count = bench.sized(5000, 100_000)
    rounds = []
    for _ in range(bench.sized(1, 3)):
        bench.database()
        rounds.append((post_batches(bench, bench.web(), count), _bare_copy(count)))
    ours, copy = map(median, zip(*rounds, strict=True))
    yield Row("Batches of 1,000", ours, "logs/s", copy, "bare COPY", at_least=0.25)
    logs = bench.sized(20_000, 1_000_000, 10_000_000)
    bench.database(logs=logs)
    url = bench.web()
    # The server has just started, so its first batches read the indexes from disk.
    post_batches(bench, url, count // 2000 * BATCH)
    loaded = post_batches(bench, url, count)
    yield Row(f"Batches of 1,000 at {logs:,} logs", loaded, "logs/s", ours, "empty table", at_least=0.7)
    bench.start("worker")
    bench.start("scheduler")
    wait_for_feeds()


def _bare_copy(count: int) -> float:
    """The same rows, already in COPY's binary form, into the emptied table with its indexes."""
    with connection.cursor() as cursor:
        chunks = []
        for first in range(1, count, BATCH):
            rows = f"SELECT * FROM fact_error_logs WHERE id >= {first} AND id < {first + BATCH}"
            with cursor.copy(f"COPY ({rows}) TO STDOUT (FORMAT binary)") as copy:
                chunks.append(b"".join(map(bytes, copy)))
        cursor.execute("TRUNCATE fact_error_logs")
        with stopwatch() as seconds:
            for chunk in chunks:
                with (
                    transaction.atomic(),
                    cursor.copy("COPY fact_error_logs FROM STDIN (FORMAT binary)") as copy,
                ):
                    copy.write(chunk)
    return ErrorLog.objects.count() / seconds()
