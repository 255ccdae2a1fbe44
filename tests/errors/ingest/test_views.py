"""The ASGI front only speeds its routes up: Django's own views give the same answers."""

import gzip
import io

import httpx
import pytest
from django.test import Client
from prometheus_client import REGISTRY

from errors.base.core.prepared import run_prepared
from errors.ingest.models import QuarantinedRecord
from errors.logs.models import ErrorLog
from errors.mobile.models import MobileLog
from tests.support.logs import record
from tests.support.phones import phone_record

LOGS, PHONES, ENVELOPE = "/api/v1/error-logs", "/api/v1/client-logs", "/api/1/envelope/"
DIRECTORY = "/api/v1/auth/error-directory"
COMPARED = ("content-type", "retry-after", "www-authenticate", "cache-control")
COMPARED += ("access-control-allow-origin", "access-control-allow-headers", "x-correlation-id")


def requests():
    """The role, method, address, body and headers, and the status that both must give."""
    log, zipped = record(event_id="1"), {"Content-Encoding": "gzip"}
    count = b'{"service_name": "food", "endpoint": "/a", "minute": "%b", "attempts": 3}' % log[15:47]
    event = b'{"event_id": "e1"}\n{"type": "event"}\n{"message": "Oops"}\n'
    return [
        ("ingest", "POST", LOGS, log, {}, 200),
        ("ingest", "POST", f"{LOGS}/", gzip.compress(b"\n".join([log, b"{cut", record()])), zipped, 200),
        ("ingest", "POST", LOGS, b"", {}, 422),
        ("ingest", "POST", LOGS, b"[1]", {}, 422),
        ("ingest", "POST", LOGS, b"junk", zipped, 400),
        ("ingest", "POST", LOGS, log, {"Content-Encoding": "snappy"}, 415),
        ("mobile", "POST", LOGS, log, {}, 403),
        (None, "POST", LOGS, log, {}, 401),
        ("ingest", "POST", "/api/v1/operation-counts", count, {}, 200),
        (
            "ingest",
            "POST",
            "/api/v1/successes",
            b'{"service_name": "a", "reporter": "a", "lag_seconds": 0}',
            {},
            200,
        ),
        ("mobile", "POST", PHONES, phone_record(screen="Home"), {}, 200),
        ("mobile", "POST", PHONES, gzip.compress(b" " * 1_100_000), zipped, 413),
        ("mobile", "POST", PHONES, b"{}\n" * 1201, {}, 413),
        ("ingest", "POST", PHONES, b"{}", {}, 403),
        (None, "OPTIONS", PHONES, b"", {}, 204),
        ("ingest", "POST", ENVELOPE, event, {}, 200),
        ("mobile", "POST", ENVELOPE, event, {}, 200),
        ("viewer", "POST", ENVELOPE, event, {}, 403),
        (None, "POST", f"{ENVELOPE}?sentry_key=unknown", event, {}, 401),
        (None, "POST", ENVELOPE, event, {}, 401),
        (None, "OPTIONS", ENVELOPE, b"", {}, 204),
        (None, "GET", f"{DIRECTORY}?app=nowhere", b"", {}, 404),
        (None, "OPTIONS", DIRECTORY, b"", {}, 204),
        (None, "OPTIONS", f"{DIRECTORY}/draft", b"", {}, 204),
    ]


def test_the_front_and_django_answer_and_store_alike(web, key, application, other_application):
    def outcome(send, application):
        keys = {role: key(role, application) for role in ("ingest", "mobile", "viewer")}
        answers = []
        for role, method, address, body, headers, _ in cases:
            authorization = {"Authorization": f"Bearer {keys[role]}"} if role else {}
            answer = send(method, address, body, headers | authorization | {"X-Correlation-ID": "7"})
            answers.append((answer.status_code, answer.content, *map(answer.headers.get, COMPARED)))
        models = (ErrorLog, MobileLog, QuarantinedRecord)
        return answers, [model.objects.filter(application=application).count() for model in models]

    def to_front(method, address, body, headers):
        return front.request(method, address, content=body, headers=headers)

    def to_django(method, address, body, headers):
        return Client().generic(method, address, body, headers=headers)

    cases = requests()
    with httpx.Client(base_url=web, trust_env=False, timeout=60) as front:
        answers, stored = outcome(to_front, application)

    assert outcome(to_django, other_application) == (answers, stored)
    assert [answer[0] for answer in answers] == [case[-1] for case in cases]
    assert stored == [3, 2, 2]


@pytest.mark.parametrize("address", [LOGS, PHONES, ENVELOPE])
def test_django_never_acknowledges_a_body_that_it_did_not_get_whole(api, address):
    def status(body, **environ):
        return api().generic("POST", address, body, **environ).status_code

    assert status(b"", HTTP_TRANSFER_ENCODING="chunked") == 411
    assert status(b"", CONTENT_LENGTH="900", **{"wsgi.input": io.BytesIO(record())}) == 400
    assert status(b"", CONTENT_LENGTH="40000000") == 413
    assert not ErrorLog.objects.exists()


def test_the_front_reports_its_latency_under_the_views_name(http):
    def observed():
        series = 'django_http_requests_latency_seconds_by_view_method_count{method="POST",view="error-logs"} '
        return float(admin.get("/metrics").text.partition(series)[2].split()[0])

    admin = http()
    admin.post(LOGS, content=record())
    before = observed()
    admin.post(LOGS, content=record())
    assert observed() == before + 1


def test_queries_are_exported_and_a_reader_process_leaves_no_file_of_counters(roles, key, tmp_path):
    url, headers = roles.web(TMPDIR=str(tmp_path)).url, {"Authorization": f"Bearer {key()}"}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
        scrape = client.get("/metrics").text
        files = set(tmp_path.glob("errata-metrics-*/*"))
        assert client.post(LOGS, content=record(raw_payload="x" * 20_000)).json()["accepted"] == 1

    assert 'django_db_execute_total{alias="default",vendor="postgresql"}' in scrape
    assert "django_db_query_duration_seconds_bucket" in scrape
    assert files
    assert set(tmp_path.glob("errata-metrics-*/*")) == files


def test_the_prepared_statements_of_ingest_are_counted_too(db):
    def executed():
        return REGISTRY.get_sample_value(
            "django_db_execute_total", {"alias": "default", "vendor": "postgresql"}
        )

    run_prepared("SELECT 1", {})
    before = executed()
    run_prepared("SELECT 1", {})
    assert executed() > before
