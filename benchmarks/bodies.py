"""Large payloads: voice notes and photos with every role running, and the text that is most work."""

import base64
import gc
import json
import os
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from statistics import median
from uuid import uuid4

import psycopg
from django.db import connection
from django.utils import timezone

from benchmarks.data import log_record
from benchmarks.harness import Bench, Row, stopwatch
from benchmarks.loading import stored_logs, wait_for_feeds
from benchmarks.masking.bodies import STRUCTURED, TEXTS, Body
from benchmarks.posting import post_each
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog
from errors.search.indexing import MAX_REMAINDER_BYTES, index_logs

MB = 1024**2
SENDERS = 4
# How each file begins. The rest is random, as compressed sound and pictures nearly are.
FILES = [("note.ogg", "audio/ogg", b"OggS\0"), ("photo.jpg", "image/jpeg", b"\xff\xd8\xff\xe0")]


def run(bench: Bench) -> Iterator[Row]:
    yield from _uploads(bench)
    yield from _texts(bench)


def upload(size: int, *, has_secret: bool) -> tuple[bytes, str]:
    """A multipart form with one file, and its content type."""
    boundary, (name, file_type, opening) = uuid4().hex, random.choice(FILES)
    fields = {"registry_id": f"reg_{random.randrange(10**8)}"} | (
        {"token": uuid4().hex} if has_secret else {}
    )
    part = f"--{boundary}\r\nContent-Disposition: form-data; name="
    head = "".join(f'{part}"{field}"\r\n\r\n{value}\r\n' for field, value in fields.items())
    head += f'{part}"file"; filename="{name}"\r\nContent-Type: {file_type}\r\n\r\n'
    body = head.encode() + opening + os.urandom(size - 1024) + f"\r\n--{boundary}--\r\n".encode()
    return body, f"multipart/form-data; boundary={boundary}"


def report_of(body: bytes, content_type: str) -> bytes:
    """As the Python SDK sends it."""
    log = json.loads(log_record(random.Random(), timezone.now()))
    del log["raw_payload"]
    log["event_id"] = uuid4().hex
    log["request_context"]["content_type"] = content_type
    return b'%b, "raw_payload_base64": "%b"}' % (json.dumps(log).encode()[:-1], base64.b64encode(body))


def _uploads(bench: Bench) -> Iterator[Row]:
    bench.database()
    url, headers = f"{bench.web()}/api/v1/error-logs", {"Authorization": f"Bearer {bench.key('ingest')}"}
    bench.start("worker")
    bench.start("scheduler")
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE bare (payload bytea)")
        cursor.execute("CREATE TABLE bare_lz4 (payload bytea COMPRESSION lz4)")
    rounds = []
    # The first warms up. One form in twenty holds a secret, and so is stored twice.
    for count in [SENDERS * 2, *bench.sized([20], [40] * 3)]:
        forms = [upload((n % 10 + 1) * MB, has_secret=n % 20 == 4) for n in range(count)]
        megabytes = sum(len(body) for body, _ in forms) / MB
        reports, wanted = [report_of(*form) for form in forms], stored_logs() + count
        with stopwatch() as ours:
            post_each(url, headers, reports, connections=SENDERS)
            wait_for_feeds()
        assert stored_logs() == wanted
        seconds = [ours(), _insert_seconds("bare", forms), _insert_seconds("bare_lz4", forms)]
        rounds.append([megabytes / each for each in seconds])
    rate, baseline, tuned = map(median, zip(*rounds[1:], strict=True))
    work = "Voice notes and photos of 1 to 10 MB, until folded and indexed"
    yield Row(work, rate, "MB/s", baseline, "bare INSERT", at_least=0.5)
    yield Row("The same", rate, "MB/s", tuned, "bare INSERT with Errata's compression")


def _insert_seconds(table: str, forms: list[tuple[bytes, str]]) -> float:
    """Each as a binary parameter, which is the driver's quickest way."""

    def insert(first: int) -> None:
        connection.ensure_connection()
        with closing(connection), psycopg.Cursor(connection.connection) as cursor:
            for body, _ in forms[first::SENDERS]:
                cursor.execute(f"INSERT INTO {table} VALUES (%b)", [body])

    with stopwatch() as seconds, ThreadPoolExecutor(SENDERS) as threads:
        list(threads.map(insert, range(SENDERS)))
    return seconds()


def _texts(bench: Bench) -> Iterator[Row]:
    """In this process, whose CPU time can be told from the rest."""
    bench.database()
    # As a reader process does.
    gc.freeze()
    for family, bodies in [("text", TEXTS), ("JSON or form", STRUCTURED)]:
        costs = {name: _cpu_seconds(bench, body) for name, body in bodies.items()}
        worst = max(costs, key=costs.__getitem__)
        seconds = median(_cpu_seconds(bench, bodies[worst]) for _ in range(bench.sized(1, 3)))
        work = f"The worst of {len(bodies)} kinds of {family} ({worst}), read, masked and indexed"
        yield Row(work, seconds, "CPU s/MB", at_most=0.3)


def _cpu_seconds(bench: Bench, body: Body) -> float:
    # The index waits until it has this much.
    megabytes, since = MAX_REMAINDER_BYTES // MB + 1, timezone.now()
    built = body.build(MB)
    reports = [report_of(built, body.content_type) for _ in range(megabytes)]
    start = time.process_time()
    assert ingest(bench.application, reports).accepted == megabytes
    index_logs(ErrorLog.objects.filter(received_at__gte=since))
    return (time.process_time() - start) / megabytes
