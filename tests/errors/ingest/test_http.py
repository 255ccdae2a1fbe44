import gzip
import socket
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import brotli
import httpx
import pytest
from django.db import connection, transaction
from django.db.models import Sum

from errors.base.access.keys import revoke_key
from errors.base.access.models import ApiKey
from errors.base.core.encodings import zstd
from errors.logs.models import ErrorLog, LogGroup
from tests.support.logs import record
from tests.support.waiting import eventually

LOGS = "/api/v1/error-logs"
COMPRESSORS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstd.compress, "br": brotli.compress}


def test_every_form_and_encoding_is_stored_by_the_time_it_is_acknowledged(http):
    client, stored = http("ingest"), 0
    forms = [(1, lambda: record()), (2, lambda: b"[%b,\n%b]" % (record(), record()))]
    forms += [(2, lambda: b"%b\r\n\r\n%b\n" % (record(), record()))]
    for encoding, compress in [("identity", bytes), *COMPRESSORS.items()]:
        for count, form in forms:
            for chunked in (False, True):
                body = compress(form())
                content = iter([body[:20], body[20:]]) if chunked else body
                answer = client.post(f"{LOGS}/", content=content, headers={"Content-Encoding": encoding})
                stored += count
                assert (answer.json()["accepted"], ErrorLog.objects.count()) == (count, stored)


def test_a_bad_record_is_quarantined_and_its_neighbours_are_stored(http):
    client = http("ingest")
    mixed = client.post(LOGS, content=b"\n".join([record(), b'{"message": "cut', b"{}", record()]))
    useless = client.post(LOGS, content=b"[1]")

    assert (mixed.status_code, mixed.json()["accepted"], mixed.json()["quarantined"]) == (200, 2, 2)
    assert [error["index"] for error in mixed.json()["errors"]] == [1, 2]
    assert (useless.status_code, useless.headers["Content-Type"]) == (422, "application/problem+json")
    assert useless.json()["errors"] == [{"index": 0, "reason": "A record must be a JSON object."}]


def test_a_request_that_cannot_be_read_is_refused_with_its_cause(http):
    client = http("ingest")
    cases = [(name, compress(record())[:-9], 400, name) for name, compress in COMPRESSORS.items()]
    cases += [("gzip", gzip.compress(b" " * 40_000_000, 1), 413, "32 MB"), ("snappy", b"x", 415, "gzip")]
    cases += [("", b"1\n" * 200_001, 413, "200000 records"), ("", b"", 422, "empty")]
    for encoding, body, status, cause in cases:
        answer = client.post(LOGS, content=body, headers={"Content-Encoding": encoding})
        assert answer.status_code == status
        assert cause in answer.json()["detail"]
    assert ErrorLog.objects.count() == 0


def test_only_a_live_key_that_may_ingest_is_let_in(http, actor):
    client = http("ingest")
    answer = client.post(LOGS, content=record(), headers={"X-Correlation-ID": "call 7"})
    assert (answer.status_code, answer.headers["X-Correlation-ID"]) == (200, "call 7")
    assert [http(role).post(LOGS, content=record()).status_code for role in ("mobile", "operator")] == [
        403,
        403,
    ]

    revoke_key(actor, actor.application.keys.get(role="ingest").pk)

    eventually(lambda: client.post(LOGS, content=record()).status_code == 401)


def test_racing_senders_store_each_record_once_and_share_commits(http):
    client, records = http("ingest"), [record(message=f"kind {'abcde'[n % 5]}") for n in range(150)]
    with ThreadPoolExecutor(30) as threads:
        answers = list(threads.map(lambda body: client.post(LOGS, content=body).json(), sorted(records * 2)))

    assert [sum(answer[name] for answer in answers) for name in ("accepted", "duplicates")] == [150, 150]
    assert ErrorLog.objects.count() == LogGroup.objects.aggregate(Sum("logs"))["logs__sum"] == 150
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(DISTINCT xmin::text) FROM fact_error_logs")
        assert cursor.fetchone()[0] < 150


def test_an_outage_and_a_full_queue_are_503s_and_ingest_comes_back(roles, services, key):
    url = roles.web(ERRATA_INGEST_QUEUE_MB="1").url
    headers = {"Authorization": f"Bearer {key('ingest')}"}

    def post(body):
        return httpx.post(url + LOGS, content=body, headers=headers, timeout=60)

    with ThreadPoolExecutor(1) as thread, transaction.atomic():
        connection.cursor().execute("LOCK TABLE ingest_receipt")
        waiting = thread.submit(post, record(raw_payload="x" * 2_000_000))
        eventually(someone_waits_for_a_lock)
        full = post(record())
    assert (waiting.result().status_code, full.status_code, full.headers["Retry-After"]) == (200, 503, "5")

    services.postgres.stop()
    assert post(record()).status_code == httpx.get(f"{url}/readyz").status_code == 503
    assert httpx.get(f"{url}/healthz").status_code == 200
    assert httpx.get(f"{url}/admin/", cookies={"errata_session": "x" * 32}).status_code == 503
    services.revive()
    assert eventually(lambda: post(record()).json().get("accepted")) == 1
    assert ErrorLog.objects.count() == 2


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()


@pytest.mark.parametrize("path", [LOGS, "/api/v1/keys"])
def test_slow_oversized_and_abandoned_bodies_are_never_taken(roles, key, path):
    address = urlsplit(roles.web(ERRATA_BODY_TIMEOUT_SECONDS="1").url)
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key()}\r\n".encode()
    body = b'{"role": "admin"}' if "keys" in path else record()

    def send(rest, *, hang_up=False):
        with socket.create_connection((address.hostname, address.port), timeout=30) as line:
            line.sendall(head + rest)
            if hang_up:
                time.sleep(0.2)
                line.shutdown(socket.SHUT_WR)
            return line.recv(12)

    assert send(b"Content-Length: 5000\r\n\r\n" + body) == b"HTTP/1.1 408"
    assert send(b"Content-Length: 40000000\r\n\r\n") == b"HTTP/1.1 413"
    send(b"Content-Length: 5000\r\n\r\n" + body, hang_up=True)
    send(b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n" % (len(body), body), hang_up=True)
    assert send(b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\n\r\n" % (len(body), body))[9:11] == b"20"
    assert ErrorLog.objects.count() + ApiKey.objects.count() == 2
