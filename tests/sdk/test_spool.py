import signal
import subprocess
import sys

import pytest

from errata_sdk import Errata
from errata_sdk.context import Context
from errata_sdk.mappings import Verdict
from errata_sdk.report import Failure, Request
from tests.sdk.peers import payload, sdk_environment, until

PREFORKED_SERVICE = """
import os, signal
from errata_sdk import Errata
from errata_sdk.context import Context
from errata_sdk.mappings import Verdict
from errata_sdk.report import Failure, Request

errata = Errata("food")
errata.start()
Context(None)
for worker in range(4):
    if os.fork() == 0:
        for number in range(50):
            request = Request(Context(None), "POST", "/a", {}, body=b"%d-%d" % (worker, number))
            errata.report_answer(request, Failure(Verdict(None, 500)))
            request.saving.result()
        os.kill(os.getpid(), signal.SIGKILL)
for _ in range(4):
    os.wait()
os.kill(os.getpid(), signal.SIGKILL)
"""


def report(errata, body=b"work", status=500):
    request = Request(Context(None), "POST", "/a", {}, body=body)
    errata.report_answer(request, Failure(Verdict(None, status)))
    request.saving.result()


def test_reports_of_forked_workers_survive_an_outage_and_kill_9(portal, make_errata, tmp_path):
    portal.refusal = (503, {}, b"")
    service = subprocess.run([sys.executable, "-c", PREFORKED_SERVICE], env=sdk_environment(portal, tmp_path))
    assert service.returncode == -signal.SIGKILL

    portal.refusal = None
    restarted = make_errata()
    restarted.start()

    until(lambda: len(restarted.spool) == 0)
    expected = [b"%d-%d" % (worker, number) for worker in range(4) for number in range(50)]
    assert sorted(map(payload, portal.logs)) == sorted(expected)
    assert len({log["correlation_id"] for log in portal.logs}) == len(expected)


@pytest.mark.parametrize(
    "refusal",
    [
        (401, {}, b""),
        (429, {}, b""),
        (302, {"Location": "/login"}, b""),
        (200, {}, b"<html>Welcome to nginx"),
    ],
    ids=lambda refusal: str(refusal[0]),
)
def test_a_report_stays_until_the_portal_itself_takes_it(portal, make_errata, refusal, caplog):
    portal.refusal = refusal
    errata = make_errata()
    report(errata)
    until(lambda: "Cannot send reports" in caplog.text)
    refused = portal.calls.count(("POST", refusal[0]))
    until(lambda: portal.calls.count(("POST", refusal[0])) >= refused + 2)
    assert caplog.text.count("Cannot send reports") == 1

    portal.refusal = None

    assert payload(portal.wait_for_logs()[0]) == b"work"
    until(lambda: len(errata.spool) == 0)
    assert b"d29yaw" not in errata.spool.path.read_bytes()


def test_a_quarantined_batch_is_not_sent_again(portal, make_errata):
    portal.refusal = (422, {}, b'{"accepted": 0, "quarantined": 1}')
    errata = make_errata()
    report(errata)

    until(lambda: len(errata.spool) == 0)
    assert portal.calls.count(("POST", 422)) == 1


def test_retry_after_is_obeyed(portal, make_errata):
    portal.refusal = (503, {"Retry-After": "120"}, b"")
    errata = make_errata()
    report(errata)
    until(lambda: ("POST", 503) in portal.calls)

    for _ in range(30):
        report(errata)

    assert portal.calls.count(("POST", 503)) == 1


def test_a_full_spool_keeps_its_bound_and_its_oldest_and_is_loud(portal, make_errata, caplog):
    portal.refusal = (503, {}, b"")
    errata = make_errata(max_spool_bytes=200_000)
    for number in range(20):
        report(errata, b"%02d" % number * 10_000)
    kept = len(errata.spool)
    assert 0 < kept == 20 - errata.lost < 20
    assert errata.spool.path.stat().st_size <= 200_000
    assert [record.levelname for record in caplog.records if "LOST" in record.message] == ["CRITICAL"]

    portal.refusal = None

    # A notice already on its way when the portal returns is followed by one for the rest.
    until(lambda: len(errata.spool) == 0)
    errata.close(timeout_seconds=60)
    notices = [log for log in portal.logs if log.get("exception_class") == "errata_sdk.ReportsLost"]
    assert sum(int(notice["message"].split()[0]) for notice in notices) == 20 - kept
    assert [int(payload(log)[:2]) for log in portal.logs if log not in notices] == list(range(kept))


def test_a_flood_of_404s_leaves_room_for_real_work(portal, make_errata):
    portal.refusal = (503, {}, b"")
    errata = make_errata(max_spool_bytes=200_000)
    for _ in range(20):
        report(errata, b"x" * 10_000, status=404)
    lost = errata.lost

    report(errata, b"x" * 50_000)

    assert errata.lost == lost > 0


def test_a_report_too_large_for_a_proxy_waits_and_blocks_no_other(portal, make_errata):
    portal.refusal, portal.max_request_bytes = (503, {}, b""), 5_000
    errata = make_errata()
    for body in (b"first", b"x" * 100_000, b"x" * 8_000_000, b"last"):
        report(errata, body)

    portal.refusal = None

    until(lambda: len(errata.spool) == 2)
    assert [payload(log) for log in portal.logs if "raw_payload_base64" in log] == [b"first", b"last"]
    assert [log.get("exception_class") for log in portal.logs].count("errata_sdk.ReportTooLarge") == 2


def test_the_spool_is_private(make_errata):
    errata = make_errata()
    report(errata)

    assert errata.spool.path.stat().st_mode & 0o777 == 0o600
    assert errata.spool.path.parent.stat().st_mode & 0o777 == 0o700


def test_an_unwritable_spool_breaks_nothing_and_the_portal_is_told(portal, make_errata, tmp_path):
    (tmp_path / "file").touch()

    report(make_errata(spool_dir=tmp_path / "file" / "spool"))

    assert portal.wait_for_logs()[0]["exception_class"] == "errata_sdk.ReportsLost"


def test_a_damaged_spool_is_set_aside(portal, make_errata):
    errata = make_errata()
    errata.spool.path.parent.mkdir()
    errata.spool.path.touch(0o600)
    errata.spool.path.write_bytes(b"not a database" * 100)

    report(errata)

    assert payload(portal.wait_for_logs()[0]) == b"work"
    assert errata.spool.path.with_suffix(".damaged").read_bytes() == b"not a database" * 100


@pytest.mark.parametrize(
    ("option", "value", "named"),
    [
        ("service", "", "ERRATA_SERVICE"),
        ("url", "portal:8000", "ERRATA_URL"),
        ("key", "", "ERRATA_KEY"),
        ("replay_secret", "whsec_", "replay secret"),
        ("replay_secret", "пароль", "replay secret"),
    ],
)
def test_a_bad_setting_is_named_at_start(options, option, value, named):
    with pytest.raises(ValueError, match=named):
        Errata(**options | {option: value})
