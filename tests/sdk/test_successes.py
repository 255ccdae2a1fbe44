import gzip
import hashlib
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import datetime

import pytest
from fastapi import FastAPI, Request, Response

from errata_sdk import ErrataMiddleware, set_user
from errata_sdk.context import Context
from errata_sdk.report import Request as Handled
from errata_sdk.work import Work
from tests.sdk.peers import payload, replay_headers, sdk_environment, serving, until
from tests.sdk.test_spool import report

# Its threads never tick again, so its successes are only in its journal when it dies.
KILLED_SERVICE = """
import os, signal, sys, time
from errata_sdk import Errata, worker
from errata_sdk.context import Context
from errata_sdk.report import Request
from errata_sdk.work import Work

worker._TICK_SECONDS = 1000
errata = Errata("food")
print(errata.start().reporter.id, flush=True)
sys.stdin.readline()
for number in range(50):
    errata.report_success(Request(Context(None, work=Work(frozenset(), str)), "PUT", f"/{number}", {}))
print(flush=True)
sys.stdin.readline()
os.kill(os.getpid(), signal.SIGKILL)
"""


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def succeed(errata, path="/a", **headers):
    errata.report_success(Handled(Context(None, work=Work(frozenset(), str)), "PUT", path, headers, body=b""))


def claims_complete_since(portal, moment):
    """Whether the newest checkpoints say that all reports up to `moment` have arrived."""
    portal.next_checkpoints()
    elapsed = time.time() - moment
    return any(each["lag_seconds"] < elapsed - 0.001 for each in portal.next_checkpoints())


@pytest.fixture
def serve(make_errata):
    def start(**options):
        app = FastAPI()

        @app.api_route("/api/v1/{section}/{status}", methods=["GET", "POST", "DELETE"])
        async def answer(request: Request, status: int):
            set_user("Анна")
            if "unread" not in request.query_params:
                await request.body()
            return Response(status_code=status)

        start.errata = make_errata(**options)
        start.errata.mappings()
        app.add_middleware(ErrataMiddleware, errata=start.errata)
        return stack.enter_context(serving(app))

    with ExitStack() as stack:
        yield start


def test_a_success_is_reported_as_digests_with_only_its_host_and_tenant(serve, portal):
    headers = {"Idempotency-Key": "k", "X-Correlation-ID": "tap", "X-Tenant-ID": "a", "X-Shop-Token": "s"}
    client, before = serve(environment="staging"), time.time()

    client.post("/api/v1/%D1%8F/201?q=%2F", content=b"body", headers=headers)

    [success] = portal.wait_for_successes()
    assert before <= datetime.fromisoformat(success.pop("started_at")).timestamp() <= time.time()
    assert success == {
        "service_name": "food",
        "environment": "staging",
        "method": "POST",
        "path": "/api/v1/%D1%8F/201",
        "query_sha256": sha256(b"q=%2F"),
        "body_sha256": sha256(b"body"),
        "user_id": "Анна",
        "idempotency_key": "k",
        "correlation_id": "tap",
        "headers": {"host": client.base_url.netloc.decode(), "x-tenant-id": "a"},
    }


def test_only_a_users_write_that_succeeded_on_a_replayable_route_is_reported(serve, portal):
    client = serve()
    client.get("/api/v1/read/200")
    client.post("/api/v1/auth/200")
    client.post("/api/v1/%41UTH/200")
    client.post("/api/v1/replayed/200", headers=replay_headers("/api/v1/replayed/200", b""))
    serve(replay_secret="").post("/api/v1/unverified/200", headers={"X-Replay-Id": "r-1"})
    for status in (200, 301, 302, 303, 307, 400, 404, 500, 204):
        client.post(f"/api/v1/write/{status}")

    paths = [success["path"] for success in portal.wait_for_successes(4)]

    assert sorted(paths) == [f"/api/v1/write/{status}" for status in (200, 204, 302, 303)]


def test_a_body_has_a_digest_only_if_it_is_known_whole(serve, portal):
    client, large = serve(max_body_bytes=400_000), b"x" * 300_000
    client.post("/api/v1/0/200?unread", content=b"body")
    client.delete("/api/v1/1/200?unread")
    client.post("/api/v1/2/200", content=gzip.compress(b"body"), headers={"Content-Encoding": "gzip"})
    client.post("/api/v1/3/200", content=large)
    client.post("/api/v1/4/200", content=large * 2)

    successes = sorted(portal.wait_for_successes(5), key=lambda success: success["path"])

    expected = [*map(sha256, (b"body", b"", b"body", large)), None]
    assert [success.get("body_sha256") for success in successes] == expected


def test_successes_from_before_the_portal_was_first_heard_follow_its_rules(portal, make_errata):
    portal.refusal = (503, {}, b"")
    portal.replay_rules["tenant_headers"] = ["X-Region"]
    errata = make_errata()
    for path in ("/auth/login", "/a"):
        succeed(errata, path, **{"x-region": "north", "x-store": "7", "accept": "*/*"})

    portal.refusal = None

    [success] = portal.wait_for_successes()
    assert (success["path"], success["headers"]) == ("/a", {"x-region": "north"})


@pytest.mark.parametrize("held_back", ["successes", "error-logs"])
def test_a_checkpoint_claims_nothing_that_the_portal_has_not_got(portal, make_errata, held_back):
    busy = (503, {"Retry-After": "0"}, b"")
    portal.screen = lambda resource, body: resource == held_back and b"reporter" not in body and busy
    errata = make_errata()
    succeed(errata)
    report(errata)
    handled_at = time.time()

    assert not claims_complete_since(portal, handled_at)

    portal.screen = lambda *_: None
    until(lambda: portal.checkpoints[-1]["lag_seconds"] < 0.01)
    assert (len(portal.successes), len(portal.logs)) == (1, 1)


def test_a_peer_sends_a_killed_processs_successes_and_only_then_closes_it(portal, make_errata, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-c", KILLED_SERVICE], env=sdk_environment(portal, tmp_path), **pipes
    ) as service:
        killed = service.stdout.readline().strip()
        until(lambda: portal.checkpoints)
        print(file=service.stdin, flush=True)
        service.stdout.readline()
        make_errata().start()
        assert not claims_complete_since(portal, time.time())
        had_when_closed = []
        portal.screen = lambda _, body: b"closed" in body and had_when_closed.append(len(portal.successes))

    until(lambda: any(each.get("closed") for each in portal.checkpoints))

    assert had_when_closed == [50]
    assert [each["reporter"] for each in portal.checkpoints if each.get("closed")] == [killed]
    assert [success["path"] for success in portal.successes] == [f"/{number}" for number in range(50)]


def test_a_process_that_stops_in_an_outage_is_closed_by_its_successor(portal, make_errata):
    portal.refusal = (503, {}, b"")
    first = make_errata()
    succeed(first)
    stopped = first.start().reporter.id
    first.close(timeout_seconds=60)
    portal.refusal = None

    second = make_errata()
    successor = second.start().reporter.id
    until(lambda: any(each.get("closed") for each in portal.checkpoints))
    second.close(timeout_seconds=60)

    assert len(portal.successes) == 1
    assert [each["reporter"] for each in portal.checkpoints if each.get("closed")] == [stopped, successor]
    assert not list(second.spool.path.parent.rglob("*.reporter"))


def test_dropped_successes_cost_no_report_and_end_the_claim_to_be_complete(portal, make_errata, caplog):
    portal.refusal = (503, {}, b"")
    errata = make_errata(max_spool_bytes=200_000)
    for number in range(3000):
        succeed(errata, f"/{number}")
    until(lambda: "Successes are being LOST" in caplog.text)
    dropped_at = time.time()
    report(errata, b"x" * 100_000)
    portal.refusal = None

    notice, kept = sorted(portal.wait_for_logs(2), key=lambda log: "raw_payload_base64" in log)
    assert (notice["exception_class"], payload(kept)) == ("errata_sdk.SuccessesLost", b"x" * 100_000)
    dropper = errata.start().reporter
    until(lambda: len(dropper.spool) == 0)
    assert not claims_complete_since(portal, dropped_at)

    errata.close(timeout_seconds=60)
    make_errata().start()
    age = time.time() - dropped_at
    inherited = [each for each in portal.next_checkpoints(4) if each["reporter"] == dropper.id]
    assert inherited[-1]["lag_seconds"] >= age
    assert not any(each.get("closed") for each in portal.checkpoints)

    os.utime(dropper.spool.path.with_name(f"{dropper.id}.reporter"), (0, time.time() - 25 * 3600))
    until(lambda: any(each.get("closed") for each in portal.checkpoints))


def test_a_portal_that_takes_no_successes_still_gets_its_logs(portal, make_errata, caplog, monkeypatch):
    monkeypatch.setattr("errata_sdk.reporter._UNWANTED_SECONDS", 0)
    portal.replay_rules = None
    errata = make_errata()
    succeed(errata)
    report(errata)

    assert payload(portal.wait_for_logs()[0]) == b"work"
    reporter = errata.start().reporter
    errata.close(timeout_seconds=60)
    assert len(reporter.spool) == 0
    assert not caplog.records


def test_a_proxys_404_in_an_outage_drops_no_success(portal, make_errata):
    errata = make_errata()
    errata.mappings()
    portal.refusal = (404, {}, b"")
    succeed(errata)
    until(lambda: portal.calls.count(("GET", 404)) >= 4)

    portal.refusal = None

    assert len(portal.wait_for_successes()) == 1


def test_a_success_that_the_portal_cannot_take_blocks_no_other_and_stays_owed(portal, make_errata):
    portal.screen = lambda resource, body: b"/poison" in body and (413, {}, b"")
    errata = make_errata()
    for path in ("/a", "/poison", "/b"):
        succeed(errata, path)
    handled_at = time.time()

    assert portal.wait_for_logs()[0]["exception_class"] == "errata_sdk.SuccessSetAside"
    assert [success["path"] for success in portal.wait_for_successes(2)] == ["/a", "/b"]
    assert not claims_complete_since(portal, handled_at)


def test_services_that_share_a_spool_directory_keep_their_own_successes(portal, make_errata):
    for service in ("orders", "billing"):
        succeed(make_errata(service=service), f"/{service}")

    assert {(each["service_name"], each["path"]) for each in portal.wait_for_successes(2)} == {
        ("orders", "/orders"),
        ("billing", "/billing"),
    }


def test_a_process_with_no_usable_spool_says_that_it_is_behind(portal, make_errata, tmp_path):
    (tmp_path / "file").touch()

    succeed(make_errata(spool_dir=tmp_path / "file" / "spool"))

    assert not claims_complete_since(portal, time.time())
    assert portal.wait_for_logs()[0]["exception_class"] == "errata_sdk.SuccessesLost"


def test_applications_built_alike_in_one_process_are_one_reporter(make_errata):
    assert make_errata().start() is make_errata().start() is not make_errata(service="other").start()
