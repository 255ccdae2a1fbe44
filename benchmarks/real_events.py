"""What real SDKs send, with every role running: until folded and indexed, against Bugsink, and on disk."""

import gzip
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median

import msgspec
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from benchmarks.disk import database_bytes
from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.loading import stored_logs, wait_for_feeds
from benchmarks.posting import post_each
from benchmarks.sources_sentry import BUGSINK, ENVELOPES, bugsink, sentry_auth
from tests.support.waiting import eventually

GZIP = {"Content-Encoding": "gzip"}
# An exporter sends what has gathered in a few seconds.
FAILURES_PER_EXPORT = 20

_random_values = re.compile(rb"(?<![0-9a-f])(?:[0-9a-f]{32}|[0-9a-f]{16}|[0-9a-f]{12})(?![0-9a-f])").findall
_times = re.compile(rb"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{6}").findall


def run(bench: Bench) -> Iterator[Row]:
    samples, count = real_samples(bench.folder), bench.sized(1000, 10_000)
    bench.database()
    url, key = bench.web(), bench.key("ingest")
    bench.start("worker")
    bench.start("scheduler")

    def sentry_rate(count: int) -> float:
        return _rate(url + ENVELOPES, sentry_auth(key), envelopes(samples["sentry"], count), count)

    def otlp_rate(count: int) -> float:
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/x-protobuf"}
        return _rate(f"{url}/v1/traces", headers, exports(samples["otlp"], count), count)

    rounds = []
    with bugsink(bench.folder / "bugsink") as (their_url, their_key, digested):

        def their_rate(count: int) -> float:
            bodies = envelopes(samples["sentry"], count)
            return _rate(their_url + ENVELOPES, sentry_auth(their_key), bodies, count, digested)

        # To warm up.
        their_rate(20), sentry_rate(200), otlp_rate(200)
        for _ in range(bench.sized(1, 3)):
            sizes = [database_bytes()]
            theirs, sentry = their_rate(count // 50), sentry_rate(count)
            sizes.append(database_bytes())
            otlp = otlp_rate(count)
            sizes.append(database_bytes())
            rounds.append((theirs, sentry, otlp, sizes[1] - sizes[0], sizes[2] - sizes[1]))
    theirs, sentry, otlp, sentry_bytes, otlp_bytes = map(median, zip(*rounds, strict=True))
    for name, rate, stored, sent in [
        ("Sentry events", sentry, sentry_bytes, mean(map(len, samples["sentry"]))),
        ("OTLP failures", otlp, otlp_bytes, mean(map(len, samples["otlp"]))),
    ]:
        work = f"Real {name} of {sent / 1000:.0f} KB"
        yield Row(f"{work}, until folded and indexed", rate, "/s", theirs, f"Bugsink {BUGSINK}", at_least=50)
        yield Row(f"{work}, on disk", stored / count, "B", sent, "as sent, inflated", at_most=0.25)


def real_samples(folder: Path) -> dict[str, list[bytes]]:
    file = folder / "real-events"
    subprocess.run([sys.executable, "-W", "ignore", "-m", "benchmarks.failing_shop", file], check=True)
    return msgspec.msgpack.decode(file.read_bytes(), type=dict[str, list[bytes]])


def envelopes(samples: list[bytes], count: int) -> list[bytes]:
    return [gzip.compress(each, 1) for each in _renewed(samples, count)]


def exports(samples: list[bytes], count: int) -> list[bytes]:
    failures = []
    for each in _renewed(samples, count):
        request, trace_id = ExportTraceServiceRequest.FromString(each), random.randbytes(16)
        for span in request.resource_spans[0].scope_spans[0].spans:
            span.trace_id = trace_id
            for event in span.events:
                event.time_unix_nano = time.time_ns()
        failures.append(request.SerializeToString())
    # Messages that are joined read as one.
    starts = range(0, count, FAILURES_PER_EXPORT)
    return [gzip.compress(b"".join(failures[at : at + FAILURES_PER_EXPORT]), 1) for at in starts]


def _renewed(samples: list[bytes], count: int) -> Iterator[bytes]:
    """Frames repeat. Ids, values, addresses and times do not, but keep their lengths."""
    parsed = [(sample, set(_random_values(sample)), set(_times(sample))) for sample in samples]
    for sample, values, times in islice(cycle(parsed), count):
        for value in values:
            sample = sample.replace(value, random.randbytes(len(value) // 2).hex().encode())
        for value in times:
            sample = sample.replace(value, f"{datetime.now(UTC):%FT%T.%f}".encode())
        yield sample


def _rate(
    url: str,
    headers: dict[str, str],
    bodies: list[bytes],
    count: int,
    stored: Callable[[], int] = stored_logs,
) -> float:
    wanted = stored() + count
    with stopwatch() as seconds:
        post_each(url, headers | GZIP, bodies, connections=32)
        eventually(lambda: stored() == wanted, seconds=120)
        wait_for_feeds()
    return count / seconds()
