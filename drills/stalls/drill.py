import math
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg

from drills.processes import children_of, cpu_seconds
from drills.report import Check
from drills.scene import comes_true
from drills.stalls.probes import Timings, probing
from drills.stalls.shapes import LOGS, MAX_PAYLOAD, MB, SHAPES, TEXT, Shape
from portal.datadir import DataDir
from tests.support.instance import Instance

BURST_MEGABYTES, BURST_SENDERS = 300, 100
MAX_DIRECTORY_SECONDS, MAX_INGEST_SECONDS, MAX_REPLAY_SECONDS = 0.05, 0.25, 1
MAX_CPU_RATIO = 12
# The least of several measurements is the one that other processes disturbed least.
CPU_TRIES = 3
PATIENCE_SECONDS = 900


def stalls(folder: Path, *, scale: float, shapes: Sequence[Shape] = SHAPES) -> Iterator[Check]:
    portal = Instance(folder)
    # So that every timed request shares its process with the load.
    portal.environment["ERRATA_WEB_PROCESSES"] = "1"
    with ExitStack() as stack:
        stack.callback(portal.stop)
        portal.start()
        client = stack.enter_context(portal.client())
        client.timeout = httpx.Timeout(PATIENCE_SECONDS)
        authorization = client.headers["Authorization"]

        with probing(portal.url, authorization) as timings:
            for shape in shapes:
                yield _largest(portal, client, shape, scale)
            yield _caught_up(portal)
        yield from _timely(timings, "beside the largest requests")

        with probing(portal.url, authorization) as timings:
            yield _burst(client, round(BURST_MEGABYTES * scale))
            yield _caught_up(portal)
        yield from _timely(timings, "during the burst and its indexing")


def _largest(portal: Instance, client: httpx.Client, shape: Shape, scale: float) -> Check:
    promise = f"{shape.name} is stored, and ten times the size costs at most {MAX_CPU_RATIO} times the CPU"
    least, sizes = {scale / 10: math.inf, scale: math.inf}, {}
    for attempt in range(CPU_TRIES):
        # The first request also pays for starting a reader, which would flatter the ratio.
        for share in [scale / 10] * (attempt == 0) + [*least]:
            body = shape.body(share)
            before = _reading_cpu(portal)
            answer = client.post(shape.path, content=body, headers={"Content-Type": shape.content_type})
            used = sum(seconds - before.get(pid, 0) for pid, seconds in _reading_cpu(portal).items())
            if answer.status_code != 200 or _quarantined(answer) != shape.refused(share):
                return Check(promise, False, f"{answer.status_code} {answer.text[:200]}")
            least[share], sizes[share] = min(least[share], used), len(body)
        small, large = least.values()
        if large <= MAX_CPU_RATIO * small:
            break
    observed = f"{sizes[scale] / MB:.1f} MB in {large:.2f} s, a tenth in {small:.3f} s"
    return Check(
        promise, 0 < large <= MAX_CPU_RATIO * small, f"{observed}, {large / (small or math.nan):.1f} times"
    )


def _quarantined(answer: httpx.Response) -> int:
    """For OTLP, 1 stands for any number."""
    if answer.url.path.startswith("/v1/"):
        return answer.content.count(b"Quarantined.")
    return int(answer.json().get("quarantined", 0))


def _reading_cpu(portal: Instance) -> dict[int, float]:
    """Of the processes that read large requests, which the timed requests never reach."""
    return {pid: cpu_seconds(pid) for child in children_of(portal.child("web")) for pid in children_of(child)}


def _burst(client: httpx.Client, requests: int) -> Check:
    def send(body: bytes) -> tuple[bool, int]:
        """Says whether it was stored, and how often it was told to come back."""
        put_off = 0
        while time.monotonic() < began + PATIENCE_SECONDS:
            answer = client.post(LOGS, content=body)
            if answer.status_code != 503:
                stored = answer.status_code == 200 and not answer.json()["quarantined"]
                return stored, put_off
            put_off += 1
            time.sleep(int(answer.headers["Retry-After"]))
        return False, put_off

    bodies = [TEXT.body(MB / MAX_PAYLOAD) for _ in range(requests)]
    began = time.monotonic()
    with ThreadPoolExecutor(BURST_SENDERS) as senders:
        stored, put_off = map(sum, zip(*senders.map(send, bodies), strict=True))
    observed = f"{stored} in {time.monotonic() - began:.0f} s, after {put_off} answers of 503"
    return Check(f"A burst of {requests} payloads of 1 MB is stored", stored == requests, observed)


def _caught_up(portal: Instance) -> Check:
    began = time.monotonic()
    with psycopg.connect(DataDir(portal.data_dir).private_database_url(), autocommit=True) as database:

        def number(query: str, *values: object) -> int:
            return int(database.execute(query, values).fetchall()[0][0])

        newest = number("SELECT coalesce(max(id), 0) FROM log_feed")
        read = comes_true(
            lambda: not number("SELECT count(*) FROM log_feed WHERE id <= %s", newest), PATIENCE_SECONDS
        )
        set_aside = number("SELECT count(*) FROM set_aside_log")
    observed = (
        f"{'after' if read else 'not in'} {time.monotonic() - began:.0f} s more, with {set_aside} set aside"
    )
    return Check("Every feed reads every log", read and not set_aside, observed)


def _timely(timings: Timings, when: str) -> Iterator[Check]:
    for subject, times, share, limit in (
        ("The directory's p99", timings.directory, 0.99, MAX_DIRECTORY_SECONDS),
        ("Small ingest's p99", timings.ingest, 0.99, MAX_INGEST_SECONDS),
        ("The slowest start of a replay", timings.replay, 1, MAX_REPLAY_SECONDS),
    ):
        ordered = sorted(times) or [math.inf]
        value, failed = ordered[math.ceil(share * len(ordered)) - 1], ordered.count(math.inf)
        spread = f"median {ordered[len(ordered) // 2] * 1000:.0f} ms, slowest {ordered[-1] * 1000:.0f} ms"
        observed = f"{value * 1000:.0f} ms; of {len(times)}: {spread}, {failed} failed"
        yield Check(
            f"{subject} {when} is under {limit * 1000:.0f} ms", value < limit and not failed, observed
        )
