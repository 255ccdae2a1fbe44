"""A phone, a service and the portal, all real. docs/tutorial.md retells the first test."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psycopg
import pytest

import examples.fridge
from errors.logs.models import ErrorLog
from tests.examples.fridge import ADD, EMPTY, Fridge
from tests.sdk.node import build_client
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

PHONE = Path(examples.fridge.__file__).with_name("phone.mjs")
WAITING = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"


@pytest.fixture
def portal(roles):
    return roles.web()


@pytest.fixture
def admin(portal, key):
    headers = {"Authorization": f"Bearer {key()}"}
    with httpx.Client(base_url=portal.url, headers=headers, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture
def fridge(portal, key, services, tmp_path, monkeypatch):
    monkeypatch.setattr("errata_sdk.worker._COUNTS_SECONDS", 0.1)
    return Fridge(services, tmp_path, url=portal.url, key=key("ingest"))


@pytest.fixture
def phone(portal, fridge, key, tmp_path):
    """phone("retry") starts the app, does that, and gives the outcomes."""
    build_client()
    environment = os.environ | {"ERRATA_URL": portal.url, "FRIDGE_URL": fridge.url}
    environment |= {"PHONE_KEY": key("mobile"), "PHONE_DIR": str(tmp_path / "phone")}

    def run(*words):
        done = subprocess.run(["node", PHONE, *words], env=environment, capture_output=True, timeout=90)
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run


def test_a_request_made_offline_survives_a_bug_and_is_applied_once(roles, admin, fridge, phone, signed_in):
    def read(path, **parameters):
        return admin.get(f"/api/v1/{path}", params=parameters).raise_for_status().json()

    def friction():
        return read("metrics/user-friction-index/report")

    roles.start("worker")
    roles.start("scheduler")
    fridge.become_target(admin, timeout_seconds=60)
    assert friction()["value"] == 0

    with fridge.running(bug=True):
        [queued] = phone("--offline", "add", "ГРЕЧКА")
        assert queued["status"] == "Pending_Sync"
        trace = f"traces/{queued['correlationId']}"
        assert read(trace)["events"] == []

        [failed] = phone("open")
        assert (failed["id"], failed["status"], failed["answer"]["status"]) == (queued["id"], "Failed", 400)
        assert json.loads(failed["answer"]["text"]) == {
            "error_code": "ERR-702",
            "correlation_id": queued["correlationId"],
        }
        assert fridge.rows() == EMPTY
        assert (
            failed["dialog"] == {"error_code": "ERR-702"} | read("auth/error-directory")["errors"]["ERR-702"]
        )
        assert failed["dialog"]["title"] == "Не удалось прочитать список"

        eventually(lambda: len(read(trace)["events"]) == 3)
        assert [(event["kind"], event.get("cause")) for event in read(trace)["events"]] == [
            ("client", "network"),
            ("server", None),
            ("client", "backend"),
        ]
        page = signed_in("engineer").get("/admin/timeline/", {"correlation_id": queued["correlationId"]})
        assert "NET-OFFLINE" in page.text
        assert "food_fastapi" in page.text
        [log] = read("error-logs")["results"]
        assert (log["exception_class"], log["error_code"]) == ("sqlalchemy.exc.DataError", "ERR-702")

        eventually(lambda: friction()["figures"]["attempts"])
        assert (friction()["value"], friction()["figures"]["per_1000_attempts"]) == (1, 1000)
        assert friction()["breakdown"]["screen"] == {"AddProduct": 1}

    with fridge.running(bug=False), ThreadPoolExecutor(1) as thumb:
        job = admin.post("/api/v1/replay-jobs", json={"filter": {"error_code": "ERR-702"}}).json()
        job_path = f"replay-jobs/{job['id']}"
        eventually(lambda: read(job_path)["state"] == "preview")
        # The lock keeps the replay inside the service until the retry has met it.
        with psycopg.connect(fridge.database) as db:
            db.execute("LOCK TABLE products")
            admin.post(f"/api/v1/{job_path}/start").raise_for_status()
            eventually(lambda: len(fridge.query(WAITING)) == 1)
            retry = thumb.submit(phone, "retry")
            eventually(lambda: read("error-logs", http_status=409)["results"])
        [delivered] = retry.result()
        eventually(lambda: read(job_path)["state"] == "finished")

    assert read(job_path)["counts"]["delivered"] == 1
    assert (delivered["id"], delivered["status"]) == (queued["id"], "Delivered")
    [product_id] = json.loads(delivered["answer"]["text"])["added"]
    assert fridge.query("SELECT id, user_id, name FROM products") == [(product_id, "usr_204", "ГРЕЧКА")]
    assert fridge.rows() == dict.fromkeys(EMPTY, 1)
    assert "replay" in [event["kind"] for event in read(trace)["events"]]
    assert [each["id"] for each in read("error-logs", replay_state="recovered")["results"]] == [log["id"]]
    assert phone("retry") == []


def test_a_thousand_failures_are_all_found_after_the_portal_was_down(portal, admin, fridge):
    def fail(numbers):
        with ThreadPoolExecutor(8) as phones:
            answers = phones.map(lambda n: fridge.add(f"№{n}", **{"X-Correlation-ID": f"tap-{n}"}), numbers)
            assert {answer.json()["error_code"] for answer in answers} == {"ERR-702"}

    with fridge.running(bug=True), ThreadPoolExecutor(1) as background:
        first = background.submit(fail, range(300))
        eventually(ErrorLog.objects.exists)
        portal.kill()
        first.result()
        fail(range(300, 1000))
    assert ErrorLog.objects.count() <= 300

    # The service has stopped as well, so only its disk holds the rest.
    portal.start()
    with fridge.running(bug=True):
        eventually(lambda: len(fridge.errata.spool) == 0)

    export = admin.get("/api/v1/error-logs/export", params={"as": "ndjson"}).raise_for_status()
    logs = [json.loads(line) for line in export.iter_lines()]
    assert len(logs) == 1000
    assert {log["request_context"]["endpoint"] for log in logs} == {ADD}
    assert {log["correlation_id"]: log["raw_payload"] for log in logs} == {
        f"tap-{n}": {"products": [f"№{n}"]} for n in range(1000)
    }
    figures = admin.get("/api/v1/metrics/report-success-rate/report").json()["figures"]
    assert (figures["attempts"], figures["failures"]) == (1000, 1000)
