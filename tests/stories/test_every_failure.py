"""The tutorial's service and its worker beside Sentry's SDK and OpenTelemetry, and the portal, all real."""

import json
import os
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from portal.stack.process import Process
from tests.examples.fridge import Fridge
from tests.support.brokers import listens, redis_broker
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
USERS, LINES = 50, 20


@contextmanager
def deployed(fridge, environment, folder):
    commands = {
        "service": f"uvicorn --factory tests.examples.observed:service --port {fridge.port} --no-access-log",
        "worker": "celery -A tests.examples.observed:tasks worker -c 2 --without-mingle --without-gossip",
    }
    with ExitStack() as running:
        for name, command in commands.items():
            words, log = [sys.executable, "-m", *command.split()], folder / f"fridge-{name}.log"
            process = Process(name, words, environment, log, options={"cwd": ROOT})
            process.start()
            running.callback(lambda log=log: print(log.read_text()[-3000:]))
            running.callback(process.stop)
        eventually(lambda: listens(fridge.port))
        yield running.enter_context(
            httpx.Client(base_url=f"{fridge.url}/api/v1/fridge/", timeout=60, trust_env=False)
        )


@pytest.fixture
def broker(tmp_path):
    with redis_broker(tmp_path) as running:
        yield running


@pytest.mark.timeout(600)
def test_a_validation_failure_a_timeout_and_a_thousand_tasks_are_each_applied_once(
    roles, web, http, key, services, broker, tmp_path
):
    def call(method, path, **members):
        return admin.request(method, f"/api/v1/{path}", json=members or None).raise_for_status().json()

    def logs(**filters):
        return admin.get("/api/v1/error-logs", params=filters | {"limit": 1000}).json()["results"]

    def post(path, user=0, **members):
        headers = {"Authorization": f"Bearer token-{user}", "Idempotency-Key": str(uuid4())}
        return client.post(path, json=members, headers=headers)

    def replay(**selection):
        def ended():
            now = call("GET", f"replay-jobs/{job}")
            return now["state"] != "running" and {state: n for state, n in now["counts"].items() if n}

        job = call("POST", "replay-jobs", **selection)["id"]
        eventually(lambda: call("GET", f"replay-jobs/{job}")["state"] == "preview")
        call("POST", f"replay-jobs/{job}/start")
        return eventually(ended, seconds=240)

    def seen():
        return [json.loads(line) for line in (tmp_path / "seen").read_text().splitlines()]

    admin, fridge = http(), Fridge(services, tmp_path)
    for role in ("worker", "scheduler"):
        roles.start(role)
    call("PATCH", "error-codes/ERR-701", exception_classes=["RequestValidationError"])
    call("PATCH", "error-codes/ERR-904", exception_classes=["TimeoutError"], endpoints=[])
    call("POST", "releases")
    fridge.become_target(admin)
    tasks = {"kind": "celery", "service_name": "food_fastapi", "allowed_tasks": ["fridge.*"]}
    call("POST", "replay-targets", **tasks, broker_url=broker.url, rate_per_second=None, concurrency=USERS)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("DJANGO_")} | {
        "PYTHONPATH": str(ROOT / "sdk/python"),
        "ERRATA_URL": web,
        "ERRATA_KEY": key("ingest"),
        "ERRATA_REPLAY_SECRET": fridge.options["replay_secret"],
        "ERRATA_SPOOL_DIR": str(tmp_path / "spool"),
        "FRIDGE_DATABASE_URL": fridge.database,
        "FRIDGE_BROKER_URL": broker.url,
        "FRIDGE_SEEN": str(tmp_path / "seen"),
    }
    receipts = {user: [f"oat milk {user}-{n}" for n in range(LINES)] for user in range(USERS)}

    with deployed(fridge, environment | {"FRIDGE_BUG": "1"}, tmp_path) as client:
        invalid, slow = post("add-by-text", products="rice"), post("add-by-barcode", barcode="4600001")
        scans = {
            f"usr_{user}": post("scan-receipt", user, lines=[f"{name} 89.90" for name in names])
            for user, names in receipts.items()
        }
        group = eventually(lambda: logs(endpoint="fridge.add_line")[:1])[0]["group"]
        eventually(lambda: call("GET", f"groups/{group}")["logs"] >= 1000, seconds=240)
        [invalid_log], [slow_log] = (
            eventually(lambda code=code: logs(error_code=code)) for code in ("ERR-701", "ERR-904")
        )

    failed = logs(endpoint="fridge.add_line")
    assert (invalid.json()["error_code"], invalid.json()["detail"][0]["loc"]) == (
        "ERR-701",
        ["body", "products"],
    )
    assert (slow.json()["error_code"], slow_log["exception_class"]) == ("ERR-904", "TimeoutError")
    assert Counter((log["request_context"]["user_id"], log["correlation_id"]) for log in failed) == {
        (user, answer.headers["X-Correlation-ID"]): LINES for user, answer in scans.items()
    }
    assert fridge.query("SELECT name FROM products") == []
    assert Counter((who, what) for who, what, _ in seen()) == {
        ("sentry", "ValueError"): 1000,
        ("sentry", "HTTPException"): 1,
        ("otel", "ValueError"): 1000,
        ("otel", str(slow.status_code)): 1,
    }
    traces = Counter(trace_id for who, _, trace_id in seen() if who == "otel")
    assert Counter(log["trace_id"] for log in [*failed, slow_log]) == traces

    with deployed(fridge, environment, tmp_path) as client:
        as_a_list = [{"op": "replace", "path": "/products", "value": ["rice"]}]
        assert replay(log_ids=[invalid_log["id"]], patch=as_a_list) == {"delivered": 1}
        assert replay(filter={"error_code": "ERR-904"}) == {"delivered": 1}
        assert replay(filter={"endpoint": "fridge.add_line"}) == {"delivered": 1000}
        assert replay(filter={"service_name": "food_fastapi"}) == {"skipped": 1002}

    expected = ["rice", "buckwheat", *(name for names in receipts.values() for name in names)]
    assert Counter(name for (name,) in fridge.query("SELECT name FROM products")) == Counter(expected)
    assert fridge.rows() == {"products": 1002, "history": 1002, "errata_keys": 1002 + USERS}
    everything = [*logs(endpoint="fridge.add_line"), *logs(error_code="ERR-701"), *logs(error_code="ERR-904")]
    assert Counter(log["replay_state"] for log in everything) == {"recovered": 1002}
