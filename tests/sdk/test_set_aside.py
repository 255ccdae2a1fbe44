import base64
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.sdk.peers import payload, until
from tests.sdk.test_spool import report

POISON = b"poison"


@pytest.fixture(autouse=True)
def _quick_strikes(monkeypatch):
    monkeypatch.setattr("errata_sdk.sender._RETRY_SECONDS", (0, 0, 0, 600, 600))


def payloads(portal):
    return [payload(log) for log in portal.logs if "raw_payload_base64" in log]


@pytest.mark.parametrize("trouble", [400, 403, 500, 502, "timed out"])
def test_a_report_that_the_portal_cannot_take_is_set_aside_with_its_cause(
    portal, make_errata, monkeypatch, trouble
):
    monkeypatch.setattr("errata_sdk.portal._TIMEOUT_SECONDS", 0.5 if trouble == "timed out" else 15)
    ended = threading.Event()

    def screen(resource, body):
        if base64.b64encode(POISON) in body:
            return (trouble, {}, b"") if isinstance(trouble, int) else ended.wait() and (504, {}, b"")
        return None

    portal.refusal, portal.screen = (503, {}, b""), screen
    errata = make_errata()
    for body in (b"first", POISON, b"last"):
        report(errata, body)
    portal.refusal = None

    until(errata.spool.set_aside)
    ended.set()

    [cause] = errata.spool.set_aside().values()
    assert str(trouble) in cause
    assert set(payloads(portal)) == {b"first", b"last"}
    assert cause in portal.logs[-1]["message"]
    # It no longer holds back the service's replays, and it goes once the portal can take it.
    until(lambda: portal.checkpoints and portal.checkpoints[-1]["lag_seconds"] < 0.1)
    portal.screen = lambda *_: None
    monkeypatch.setattr("errata_sdk.sender._RETRY_SECONDS", (0,) * 5)
    until(lambda: len(errata.spool) == 0)
    assert (payloads(portal)[-1], errata.spool.set_aside()) == (POISON, {})


@pytest.mark.parametrize("status", [400, 413, 500, 502])
@pytest.mark.parametrize("takes_an_empty_batch", [False, True])
def test_an_outage_sets_nothing_aside(portal, make_errata, status, takes_an_empty_batch):
    portal.screen = lambda _, body: not (takes_an_empty_batch and body == b"[]") and (status, {}, b"")
    errata, bodies = make_errata(), [b"a", b"b", b"c"]
    for body in bodies:
        report(errata, body)

    until(lambda: portal.calls.count(("POST", status)) >= 12)

    assert errata.spool.set_aside() == {}
    portal.screen = lambda *_: None
    until(lambda: len(payloads(portal)) == 3)
    assert sorted(payloads(portal)) == bodies


def test_a_spool_of_the_first_release_is_sent_whole(portal, make_errata):
    errata = make_errata()
    errata.spool.path.parent.mkdir()
    errata.spool.path.touch(0o600)
    with closing(sqlite3.connect(errata.spool.path)) as db:
        db.executescript(
            "CREATE TABLE records (id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT, body BLOB);"
            "CREATE INDEX records_by_kind ON records (kind);"
            "CREATE TABLE notes (name TEXT PRIMARY KEY, value);"
        )
        for message in (b"before the upgrade", b"from a process that still runs"):
            with db:
                db.execute(
                    "INSERT INTO records (kind, body) VALUES ('error-logs', ?)",
                    [b'{"message": "%b"}' % message],
                )
            assert errata.spool.waiting_since("error-logs")

    errata.start()

    assert len(portal.wait_for_logs(2)) == 2
