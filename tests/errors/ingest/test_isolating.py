import gzip
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from django.db import connection, transaction

from drills.processes import children_of
from errors.ingest import quarantine
from errors.ingest.models import QuarantinedRecord
from errors.ingest.queues import LIGHT, MEDIUM
from errors.logs.models import ErrorLog
from tests.support.logs import record
from tests.support.refusals import REFUSED, refusing_some_logs
from tests.support.waiting import eventually

LOGS = "/api/v1/error-logs"


@pytest.mark.parametrize("size", [0, LIGHT.max_bytes, MEDIUM.max_bytes])
def test_a_record_that_postgresql_refuses_is_quarantined_and_can_be_resubmitted(http, actor, size):
    records = [record(), b"{}", record(message=REFUSED), record(raw_payload="x" * size)]
    with refusing_some_logs():
        answer = http("ingest").post(LOGS, content=b"\n".join(records)).json()
        assert quarantine.resubmit(actor, None).still_refused == 2

    assert (answer["accepted"], [error["index"] for error in answer["errors"]]) == (2, [1, 2])
    assert "CheckViolation" in answer["errors"][1]["reason"]
    assert REFUSED not in str(answer)
    assert quarantine.resubmit(actor, None).stored == 1
    assert (ErrorLog.objects.count(), QuarantinedRecord.objects.count()) == (3, 1)


def test_weight_counts_inflated_bytes_and_tiny_records():
    assert LIGHT.body_within(gzip.compress(record()), "gzip").startswith(b"{")
    assert LIGHT.body_within(gzip.compress(b" " * 100_000), "gzip") is None
    assert LIGHT.body_within(b"[%b1]" % (b"1," * 1000), "") is None


def test_lighter_requests_and_the_directory_do_not_wait_for_heavy_ones(roles, key):
    web = roles.web(ERRATA_INGEST_QUEUE_MB="4")
    client = httpx.Client(base_url=web.url, headers={"Authorization": f"Bearer {key('ingest')}"}, timeout=60)

    def post(size):
        return client.post(LOGS, content=record(raw_payload="x" * size)).status_code

    def heavy_readers():
        forks = [pid for child in children_of(web.pid) for pid in children_of(child)]
        return [pid for pid in forks if os.getpriority(os.PRIO_PROCESS, pid) > os.nice(0)]

    with client, ThreadPoolExecutor(2) as threads:
        with transaction.atomic():
            connection.cursor().execute("LOCK TABLE ingest_receipt")
            first = [threads.submit(post, 1_000_000) for _ in range(2)]
            eventually(lambda: len(heavy_readers()) == 2)
        assert [each.result() for each in first] == [200, 200]

        frozen = heavy_readers()
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        stuck = [threads.submit(post, size) for size in (2_000_000, 2_000_001)]
        # Two do not fit into the part of the queue that heavy requests may fill.
        eventually(lambda: any(each.done() for each in stuck))
        assert [post(0), post(100_000)] == [200, 200]
        assert client.get("/api/v1/auth/error-directory").status_code == 200

        for pid in frozen:
            os.kill(pid, signal.SIGKILL)
        assert [each.result() for each in stuck] == [503, 503]
        eventually(lambda: post(1_000_000) == 200)
    assert ErrorLog.objects.count() == 5
