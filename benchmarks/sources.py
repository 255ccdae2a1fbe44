"""Files and Kafka against HTTP batches, and Sentry envelopes against Bugsink."""

import gzip
import json
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.data import plain_records
from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.ingest import post_batches
from benchmarks.loading import stored_logs
from benchmarks.sources_sentry import envelope_rows
from replay.deadletters.sources import save_source
from tests.support.kafka import kafka_cluster
from tests.support.processes import ERRATA
from tests.support.waiting import eventually

# The mock cluster keeps about 5 MB of each partition.
RECORDS_PER_PARTITION = 2000


def run(bench: Bench) -> Iterator[Row]:
    count = bench.sized(10_000, 200_000)
    bench.database()
    http = post_batches(bench, bench.web(), count // 2)
    yield Row(
        "`errata import` of NDJSON", _import_rate(bench, count), "logs/s", http, "HTTP batches", at_least=0.5
    )
    yield Row(
        "Kafka dead letters", _kafka_rate(bench, count // 2), "logs/s", http, "HTTP batches", at_least=0.5
    )
    megabytes = bench.sized(50, 1000, 5000)
    yield Row(
        f"Peak memory importing a {megabytes:,} MB JSON array",
        _import_peak(bench, megabytes),
        "MB",
        at_most=200,
    )
    yield from envelope_rows(bench)


def _import(bench: Bench, file: Path) -> float:
    """Returns the command's peak resident memory in MB."""
    process = subprocess.Popen(
        [ERRATA, "import", file], env=bench.roles.environment(), stdout=subprocess.DEVNULL
    )
    peak = 0
    # The figure from `wait4` would include this process's own size before the exec.
    while process.poll() is None:
        time.sleep(0.02)
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) if "VmHWM:" in status else peak
    assert process.returncode == os.EX_OK
    file.unlink()
    return peak / 1024


def _import_rate(bench: Bench, count: int) -> float:
    """The command's start-up counts too."""
    bench.database()
    file = bench.folder / "logs.ndjson"
    with file.open("wb") as lines:
        lines.writelines(record + b"\n" for record in plain_records(count))
    with stopwatch() as seconds:
        _import(bench, file)
    assert stored_logs() == count
    return count / seconds()


def _import_peak(bench: Bench, megabytes: int) -> float:
    """One line with no break in it. Its records repeat, so they are read and masked but stored once."""
    bench.database()
    distinct = 5000
    block = b",".join(plain_records(distinct))
    member = gzip.compress(b"," + block, 1)
    file = bench.folder / "logs.json.gz"
    with file.open("wb") as members:
        members.write(gzip.compress(b"[" + block, 1))
        members.writelines([member] * (megabytes * 1024**2 // len(block)))
        members.write(gzip.compress(b"]"))
    peak = _import(bench, file)
    assert stored_logs() == distinct
    return peak


def _dead_letter(raw: bytes) -> dict[str, object]:
    log = json.loads(raw)
    headers = {
        "X-Original-Topic": "voice-activity",
        "X-Error-Code": log["error_code"],
        "X-Exception-Class": log["exception_class"],
        "X-Exception-Message": log["message"],
        "X-Exception-Stacktrace": log["stack_trace"],
        "X-Correlation-ID": log["correlation_id"],
        "X-User-Id": log["request_context"]["user_id"],
    }
    return {"key": log["correlation_id"], "value": json.dumps(log["raw_payload"]), "headers": headers}


def _kafka_rate(bench: Bench, count: int) -> float:
    """From the first stored log, since joining a group takes seconds whatever the backlog."""
    bench.database()
    with kafka_cluster() as kafka:
        topic = kafka.new_topic("voice-activity-dlq", count // RECORDS_PER_PARTITION)
        kafka.produce_many(topic, map(_dead_letter, plain_records(count)))
        source = {"service_name": "voice", "topics": [topic], "bootstrap_servers": kafka.bootstrap_servers}
        save_source(bench.actor, None, source)
        consumer = bench.start("consume")
        first = eventually(stored_logs)
        with stopwatch() as seconds:
            eventually(lambda: stored_logs() == count, seconds=300)
        consumer.stop()
    return (count - int(first)) / seconds()
