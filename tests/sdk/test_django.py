import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from tests.sdk.peers import QUESTION, SECRET, StandInPortal, payload, replay_headers, sdk_environment, until


@pytest.fixture(scope="module", params=["wsgi", "asgi"])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("django")
    with (
        StandInPortal() as portal,
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(sqlite3.connect(folder / "db")) as database,
        httpx.Client(
            base_url=f"http://127.0.0.1:{listener.getsockname()[1]}", trust_env=False, timeout=60
        ) as client,
    ):
        database.execute("CREATE TABLE items (id)")
        database.execute("CREATE TABLE kept (id)")
        script = Path(__file__).with_name("django_site.py")
        process = subprocess.Popen(
            [sys.executable, script, request.param, str(listener.fileno()), folder / "db"],
            env=sdk_environment(portal, folder) | {"ERRATA_REPLAY_SECRET": SECRET},
            pass_fds=[listener.fileno()],
        )

        def log_of(response):
            def matching():
                return [
                    log
                    for log in portal.logs
                    if log["correlation_id"] == response.headers["X-Correlation-ID"]
                ]

            until(matching)
            [log] = matching()
            return log

        yield SimpleNamespace(client=client, database=database, log_of=log_of, portal=portal)
        process.kill()
        process.wait()


@pytest.mark.parametrize("query", ["parse=1", "unread=%D1%8F"])
def test_a_failing_view_rolls_back_and_its_upload_is_reported_byte_for_byte(site, query):
    request = site.client.build_request(
        "POST", f"/items/7?{query}", files={"audio": bytes(range(256)) * 12_000}
    )
    body = request.read()

    response = site.client.send(request)

    assert response.status_code == 503
    assert response.json() == {
        "error_code": "ERR-904",
        "correlation_id": response.headers["X-Correlation-ID"],
    }
    assert site.database.execute("SELECT * FROM items").fetchall() == []
    log = site.log_of(response)
    assert (payload(log), log.get("applied"), response.headers["Errata-Applied"]) == (body, None, "lost")
    expected = {"endpoint": f"/items/7?{query}", "route": "/items/{pk}", "user_id": "204"}
    assert log["request_context"].items() >= expected.items()


def test_a_404_stays_djangos_and_is_reported(site):
    response = site.client.post("/missing/milk/", content=b"sent")

    log = site.log_of(response)
    assert (response.status_code, log["http_status"], payload(log)) == (404, 404, b"sent")
    assert log["request_context"]["route"] == "/missing/{slug}/"
    assert "error_code" not in log


def test_an_attempt_counts_under_its_route_or_else_its_path(site):
    site.client.get("/missing/milk/")
    site.client.get("/nowhere/7?q=1")

    until(lambda: {"/missing/{slug}/", "/nowhere/7"} <= {count["endpoint"] for count in site.portal.counts})


def test_another_middlewares_failure_is_mapped_only_if_the_view_cannot_have_run(site):
    before, after = site.client.get("/echo?before"), site.client.get("/echo?after")

    assert (before.json()["error_code"], after.json()["error_code"]) == ("ERR-904", "ERR-999")
    assert site.log_of(after)["exception_class"] == "TimeoutError"


def test_only_a_signed_replay_passes_the_csrf_check(site):
    headers = replay_headers("/echo?q=%D1%8F", b"sent") | {"X-Correlation-ID": "tap-1"}

    signed = site.client.post("/echo?q=%D1%8F", content=b"sent", headers=headers)
    altered = site.client.post("/echo?q=%D1%8F", content=b"else", headers=headers)
    unsigned = site.client.post("/echo", content=b"sent", headers={"X-Replay-Id": "r-1"})

    assert signed.json() == {"id": "tap-1", "user": "usr_204", "body": "sent"}
    assert (altered.status_code, unsigned.status_code) == (401, 403)


def test_an_error_answer_that_committed_says_so(site):
    response = site.client.post("/write/503", headers={"X-Tenant-ID": "a", "Cookie": "a=b"})

    log = site.log_of(response)
    assert log["applied"] == response.headers["Errata-Applied"] == "maybe"
    assert log["request_context"]["headers"].keys() & {"x-tenant-id", "cookie"} == {"x-tenant-id"}


def test_two_tries_of_a_parsed_upload_have_one_digest(site):
    for size in (10, 10, 300_000, 300_000):
        site.client.post("/write/303", files={"audio": b"x" * size})

    digests = [success["body_sha256"] for success in site.portal.wait_for_successes(4)]

    assert digests[0] == digests[1] != digests[2] == digests[3]


@pytest.mark.parametrize("path", ["/applied", "/applied-async"])
def test_the_portals_signed_question_is_answered(site, path):
    answer = site.client.post(path, content=QUESTION, headers=replay_headers(path, QUESTION))

    assert answer.json() == {"applied": {"done": "yes", "lost": "no", "odd": "unknown", "raises": "unknown"}}
    assert site.client.post(path, content=QUESTION).status_code == 401
