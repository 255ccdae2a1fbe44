"""What the released version stored opens whole. The tests share one portal, and each has its own requests."""

import base64
import gzip
import hmac
from uuid import uuid4

import httpx
import jwt
import pytest

from tests.portal.released.upgraded import FACTS, upgraded
from tests.support.logs import traceback
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

LOGS, JOBS = FACTS["logs"], FACTS["jobs"]
FIXED = '{"items": "ГРЕЧКА",  "price": 1.10}'.encode()
# Their rows say what the running processes are doing, and come and go.
PASSING = {"replay_seat", "scheduling_schedule", "access_ratewindow"}


@pytest.fixture(scope="module", params=[15, 18])
def portal(request, tmp_path_factory):
    with upgraded(tmp_path_factory.mktemp("upgrade"), request.param) as made:
        assert made.rows("SHOW server_version")[0][0].startswith(str(request.param))
        yield made


def body_of(name):
    return LOGS[name]["record"]["raw_payload"].encode()


def test_no_table_loses_a_row(portal):
    stored = {table: count for table, count in FACTS["rows"].items() if count and table not in PASSING}
    found = {table: portal.rows(f"SELECT count(*) FROM {table}")[0][0] for table in stored}

    assert {table: found[table] for table in stored if found[table] < stored[table]} == {}


def test_logs_read_as_they_were_reported(portal):
    for name in LOGS.keys() - {"held", "held-edited"}:
        record, log = LOGS[name]["record"], portal.get(f"error-logs/{LOGS[name]['id']}")
        for field in ("message", "service_name", "correlation_id", "error_code", "exception_class"):
            assert log[field] == record[field]
        assert log["request_context"]["endpoint"] == record["request_context"]["endpoint"]


def test_secrets_stay_masked_and_originals_decrypt(portal):
    log = f"error-logs/{LOGS['masked']['id']}"
    [quarantined] = portal.get("quarantine")["results"]

    assert "masked-hunter2" not in portal.client.get(log).raise_for_status().text
    assert "masked-hunter2" in portal.client.post(f"{log}/reveal").text
    assert portal.client.post(f"quarantine/{quarantined['id']}/reveal").json() == {"note": "в карантин"}


def test_search_finds_through_the_stored_index(portal):
    assert FACTS["rows"]["search_segment"]
    for words, found in {
        "sku777x": ["No shelf"],
        "пшено-77": ["Failed masked"],
        "masked-hunter2": [],
    }.items():
        assert [log["message"] for log in portal.get("error-logs", q=words)["results"]] == found


def test_groups_releases_and_mobile_logs_are_kept(portal):
    group = f"groups/{FACTS['group']}"
    events = portal.get("traces/trace-masked")["events"]

    assert portal.get(group)["status"] == "resolved"
    assert "Исправлено в 2.1" in str(portal.get(f"{group}/history"))
    assert portal.get("auth/error-directory")["errors"]["ERR-702"]["title"] == "Сбой"
    assert [event["cause"] for event in events if event["kind"] == "client"] == ["network"]


def test_the_registrys_history_begins_with_its_releases(portal):
    newest, oldest = portal.get("registry/history", subject="ERR-702")["results"]

    assert (newest["action"], oldest["kind"]) == ("release.publish", "added")
    assert "Сбой" in [each["after"] for each in newest["differences"]]
    assert portal.get("first-run") == {"open": False}


def test_keys_keep_their_roles(portal):
    def status(key, path):
        return portal.client.get(path, headers={"Authorization": f"Bearer {FACTS['keys'][key]}"}).status_code

    assert status("ingest", "error-mappings") == status("viewer", "error-codes") == 200
    assert status("ingest", "error-logs") == status("viewer", "error-logs") == 403
    assert status("revoked", "error-logs") == 401


def test_the_admin_signs_in_with_the_same_password(portal):
    # The shifted clock dates cookies in the past, so a browser would drop them.
    token = "t" * 32
    form = {"username": "admin", "password": FACTS["password"], "csrfmiddlewaretoken": token}

    answer = httpx.post(
        f"{portal.portal.url}/admin/login/", data=form, cookies={"errata_csrf": token}, timeout=60
    )

    assert (answer.status_code, "errata_session" in answer.headers["Set-Cookie"]) == (302, True), answer.text


def test_a_log_that_is_sent_again_is_a_duplicate(portal):
    records = [log["record"] for name, log in LOGS.items() if not name.startswith("held")]

    assert portal.call("error-logs", records)["duplicates"] == len(records)
    assert portal.call("client-logs", FACTS["phone"])["duplicates"] == 1


def test_later_twins_fold_into_the_stored_operations(portal):
    twins = {
        "keyless": {},
        "keyed": {"raw_payload": {"another": "body"}},
        "no-environment": {},
        "only-staging": {},
        "anonymous": {"correlation_id": "trace-anonymous"},
        "multipart": {
            "raw_payload": body_of("multipart").decode().replace("first", "second"),
            "context": {"content_type": "multipart/form-data; boundary=second"},
        },
    }

    joined = {name: portal.fail_again(name, **changes) for name, changes in twins.items()}

    assert joined == {name: LOGS[name]["operation"] for name in twins}


def test_what_was_settled_or_in_doubt_stays_so_and_is_not_sent(portal):
    states = {"delivered": "delivered", "delivered-fixed": "delivered", "dismissed": "dismissed"}
    states["in-doubt"] = "in_doubt"
    counts = portal.get(f"replay-jobs/{JOBS['finished']}")["counts"]

    assert portal.replay(*states) == []
    assert {name: portal.operation(name)["state"] for name in states} == states
    assert (counts["delivered"], counts["in_doubt"], counts["rejected"]) == (1, 1, 1)
    assert "No such product" in portal.operation("rejected")["history"][0]["answer"]


def test_held_edited_and_masked_requests_replay_byte_for_byte(portal):
    expected = {
        "held": body_of("held"),
        "held-edited": FIXED,
        "edited": body_of("edited").replace(b'"2"', b"2"),
        "masked": body_of("masked"),
    }
    ids = [LOGS[name]["operation"] for name in expected]

    sent = portal.run(portal.call("replay-jobs", {"operation_ids": ids})["id"])

    assert sorted((each.target, each.body) for each in sent) == sorted(
        (f"/shop/api/v1/{name}", body) for name, body in expected.items()
    )
    assert {each.headers["X-Api-Key"] for each in sent} == {"released-target-key"}


def test_a_preview_starts_with_its_bulk_fix(portal):
    assert [each.body for each in portal.run(JOBS["preview"])] == [FIXED, FIXED]


def test_a_paused_job_goes_on_with_the_same_keys_and_credentials(portal):
    sent = {each.headers["X-Replay-User"]: each for each in portal.run(JOBS["paused"], "resume")}

    keyed, keyless = sent["user-paused-keyed"], sent["user-paused"]
    assert keyed.headers["Idempotency-Key"] == "wallet-key-1"
    assert keyless.headers["Idempotency-Key"] == portal.operation("paused")["replay_id"]
    assert keyless.body == body_of("paused")
    token = keyless.headers["Authorization"].removeprefix("Bearer ")
    at_any_time = {"verify_exp": False, "verify_iat": False}
    assert jwt.decode(token, "released-jwt-key-" * 2, ["HS256"], at_any_time)["sub"] == "user-paused"
    signed = (
        f"{keyless.headers['webhook-id']}.{keyless.headers['webhook-timestamp']}.".encode() + keyless.body
    )
    secret = base64.b64decode(FACTS["signing_secrets"]["wallet"].removeprefix("whsec_"))
    assert (
        keyless.headers["webhook-signature"]
        == f"v1,{base64.b64encode(hmac.digest(secret, signed, 'sha256')).decode()}"
    )


def test_targets_get_the_environments_of_their_services_logs(portal):
    targets = {each["service_name"]: each["environments"] for each in portal.get("replay-targets")["results"]}

    assert targets["sandbox"] == ["staging"]
    assert "staging" not in targets["orders"]
    assert sorted(each.target for each in portal.replay("sandbox", "no-environment")) == [
        "/sandbox/api/v1/sandbox",
        "/shop/api/v1/no-environment",
    ]


def test_only_production_work_goes_to_production_and_a_folded_pair_comes_apart(portal):
    sent = portal.replay("only-production", "only-staging", "pair-production", "pair-staging")

    assert sorted(each.headers["X-Correlation-ID"] for each in sent) == [
        "trace-only-production",
        "trace-pair-production",
    ]
    assert portal.operation("pair-production")["state"] == "delivered"
    assert portal.operation("pair-staging")["state"] == portal.operation("only-staging")["state"] == "open"


def test_equal_requests_of_two_tenants_both_go_with_their_headers(portal):
    assert sorted(each.headers["X-Tenant-ID"] for each in portal.replay("tenant-a", "tenant-b")) == ["a", "b"]


def test_a_guests_tries_under_one_key_go_once(portal):
    assert portal.fail_again("guest-1") in {portal.operation(name)["id"] for name in ("guest-1", "guest-2")}
    assert [each.headers["Idempotency-Key"] for each in portal.replay("guest-1", "guest-2")] == [
        "guest-key-1"
    ]


def test_a_body_that_is_compressed_anew_is_a_twin(portal):
    packed = gzip.compress(b'{"report": 7}', mtime=2)

    joined = portal.fail_again("gzip", raw_payload_base64=base64.b64encode(packed).decode())

    assert joined == LOGS["gzip"]["operation"]
    assert [(each.body, each.headers["Content-Encoding"]) for each in portal.replay("gzip")] == [
        (packed, "gzip")
    ]


def test_a_chain_waits_for_its_entry_point(portal):
    assert portal.replay("checkout", "billing") == []

    [job] = portal.get("replay-jobs", limit=1)["results"]
    items = portal.get(f"replay-jobs/{job['id']}/operations")["results"]
    assert [item["reason"] for item in items] == ["entry_point_unknown"] * 2


def test_a_read_is_not_sent(portal):
    assert portal.replay("read") == []
    assert portal.operation("read")["state"] == "nothing_lost"


def test_stored_groups_and_phones_belong_to_their_environments(portal):
    figures = {name: portal.get("dashboard", period="90d", environment=name) for name in ("production", "*")}
    strays = portal.rows(
        """SELECT count(*) FROM log_series JOIN log_group ON log_group.id = origin_id
        WHERE log_series.first_seen < log_group.first_seen OR log_series.last_seen > log_group.last_seen"""
    )

    assert 0 < figures["production"]["traffic"]["logs"] < figures["*"]["traffic"]["logs"]
    assert figures["*"]["mobile_logs"]["network"] == 1
    assert strays == [(0,)]
    assert portal.rows("SELECT count(*) FROM group_user WHERE environments = '{}'") == [(0,)]
    assert portal.get("incident-report", group=FACTS["group"])["fixed_at"]


def test_stored_groups_take_their_bugs_next_logs_without_an_alert(portal):
    def groups():
        return {group["id"]: group for group in portal.get("groups", state="all", limit=1000)["results"]}

    def announced():
        return portal.rows("SELECT count(*) FROM group_event WHERE kind = 'new'")

    eventually(lambda: not portal.rows("SELECT 1 FROM log_feed WHERE feed = 'triage'"))
    before, told = groups(), announced()
    resolved = {
        "service_name": "catalogue",
        "error_code": "ERR-999",
        "message": before[FACTS["group"]]["title"],
    }
    records = [log["record"] | {"raw_payload": None} for log in LOGS.values()] + [resolved]
    for traced in (False, True):
        # Another user's reads, which join no operation of the other tests.
        answer = portal.call(
            "error-logs", [_read_again(each, portal.clock.now(), traced) for each in records]
        )
        assert answer["accepted"] == len(records), answer
        eventually(lambda: not portal.rows("SELECT 1 FROM log_feed WHERE feed = 'triage'"))

    after = groups()
    portal.call("groups", {"ids": [FACTS["group"]], "status": "resolved"})
    assert [(before | after)[pk]["title"] for pk in after.keys() ^ before.keys()] == []
    assert announced() == told
    assert sum(after[pk]["logs"] - before[pk]["logs"] for pk in after) == 2 * len(records)
    assert all(group["frame"] for pk, group in after.items() if group["logs"] > before[pk]["logs"])
    assert after[FACTS["group"]]["status"] == "regressed"
    assert "Исправлено в 2.1" in str(portal.get(f"groups/{FACTS['group']}/history"))


def _read_again(record, now, traced):
    request = record.get("request_context", {}) | {"user_id": "user-later", "method": "GET"}
    function = record["message"].split()[-1].rstrip("-12") + "_step"
    trace = {"stack_trace": traceback(f"/srv/shop/views.py {function}")} if traced else {}
    anew = {"timestamp": now.isoformat(), "correlation_id": uuid4().hex, "request_context": request}
    return record | trace | anew | {"event_id": uuid4().hex}
