import base64
import json
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errors.ingest.batches import ingest
from errors.ingest.records import CONTEXT_FIELDS, TOP_FIELDS
from errors.logs.models import ErrorLog
from errors.logs.originals import original_of
from tests.support.logs import add_log, add_logs, record

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
ANY_TEXT = st.text(st.characters(), max_size=12) | st.sampled_from(
    ["\x00", "\ud800", "я" * 3000, "Bearer abcdef123456"]
)
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | ANY_TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(ANY_TEXT, inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.parametrize(
    "payload",
    [
        '{"b": 1.10,  "a": 9007199254740993, "t": "ГРЕЧКА\\u0000", "b": 1e2}'.encode(),
        b'[NaN, "\\ud800", 1e200000, "\xff"]',
        b'{ "password": "hunter2 hunter2",\n"price": 1.10 }',
    ],
)
def test_an_object_or_array_is_kept_as_its_bytes_stand(application, payload):
    log = add_log(application, raw_payload=payload)
    assert (original_of(log).body, log.content_type, log.no_replay) == (payload, "application/json", "")


@given(body=st.binary(max_size=60) | st.text(max_size=20).map(lambda text: f"token={text}&a=1".encode()))
@settings(max_examples=40)
def test_any_bytes_come_back_exactly(application, body):
    log = add_log(application, raw_payload=None, raw_payload_base64=base64.b64encode(body).decode())
    assert original_of(log).body == body


@pytest.mark.parametrize("spelled", [rb"/9j/4AAQ", rb"\/9j\/4AAQ", rb"/9j/\r\n4AAQ\n", rb"/9j/ 4AAQ"])
def test_base64_may_be_wrapped_or_escaped(application, spelled):
    ingest(application, [b'{"message": "m", "raw_payload_base64": "%b"}' % spelled])
    assert bytes(ErrorLog.objects.get().payload) == b"\xff\xd8\xff\xe0\x00\x10"


@given(
    top=st.dictionaries(
        st.sampled_from([*sorted(TOP_FIELDS), "http_status", "raw_payload"]) | ANY_TEXT, ANY_JSON
    ),
    context=st.dictionaries(st.sampled_from([*sorted(CONTEXT_FIELDS), "headers"]) | ANY_TEXT, ANY_JSON),
)
@settings(max_examples=150)
def test_no_record_breaks_ingest_or_harms_its_neighbour(application, top, context):
    odd = json.dumps({"message": "m", "request_context": context} | top).encode()
    summary = ingest(application, [odd, record()])
    assert summary.accepted + summary.duplicates + summary.quarantined + summary.ignored == 2
    assert all(error["index"] == 0 and "could not read" not in error["reason"] for error in summary.errors)


def test_secrets_are_masked_in_clear_columns_and_kept_sealed_for_replay(application):
    log = add_log(
        application,
        raw_payload={"user": {"refreshToken": "s3cr3t-value"}, "author": "Толстой"},
        endpoint="/api/v1/pay?api_key=query-secret&page=2",
        message="bad token s3cr3t-value and cookie-secret-1",
        headers={"Cookie": "sid=cookie-secret-1", "Idempotency-Key": "k-1"},
    )

    clear = str(list(ErrorLog.objects.values()))
    assert not [secret for secret in ("s3cr3t-value", "query-secret", "cookie-secret-1") if secret in clear]
    original = original_of(log)
    assert json.loads(original.body)["user"] == {"refreshToken": "s3cr3t-value"}
    assert original.endpoint == "/api/v1/pay?api_key=query-secret&page=2"
    assert (original.headers, original.idempotency_key) == ({"Idempotency-Key": "k-1"}, "k-1")


def test_an_applications_own_masking_rules_apply(application):
    application.masked_keys = ["passport"]
    assert add_log(application, raw_payload={"passport": "45 07 123"}).payload == b'{"passport": "[masked]"}'


def test_text_that_postgresql_refuses_is_cleaned_for_show_but_replayed_as_it_was(application):
    log = add_log(application, user_id="a\x00b\ud800")
    assert (log.user_id, original_of(log).user_id) == ("a\ufffdb\ufffd", "a\x00b\ud800")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"error_code": "err-901"}, "policy"),
        ({"http_status": 403}, "refused"),
        ({"http_status": "401 Unauthorized"}, "refused"),
        ({"endpoint": "/api/v1/auth/login"}, "route"),
        ({"endpoint": "https://api.example/API/v1//x/../%61uth/login?a=1", "route": "/other"}, "route"),
        ({"raw_payload": None}, "no_payload"),
        ({"endpoint": ""}, "no_endpoint"),
    ],
)
def test_a_log_that_may_not_be_replayed_keeps_no_original(application, fields, reason):
    log = add_log(application, **{"raw_payload": {"password": "hunter2"}} | fields)
    assert (log.no_replay, log.original) == (reason, None)


def test_an_empty_body_and_an_unregistered_code_are_replayable(application):
    log = add_log(application, raw_payload="", error_code="E-NEW")
    assert (log.no_replay, original_of(log).body) == ("", b"")


@pytest.mark.parametrize(
    ("claimed", "happened"),
    [
        ("2026-03-01T15:00:00+03:00", NOON - timedelta(days=3)),
        ("2026-03-01 12:00:00+00", NOON - timedelta(days=3)),
        (1772366400, NOON - timedelta(days=3)),
        (1772366400000, NOON - timedelta(days=3)),
        ("2026-03-04T12:04:00z", NOON + timedelta(minutes=4)),
    ],
)
def test_a_possible_clock_is_believed(application, claimed, happened):
    log = add_log(application, timestamp=claimed, received_at=NOON)
    assert (log.timestamp, log.bad_timestamp) == (happened, "")


@pytest.mark.parametrize(
    "claimed", ["1970-01-01T00:00:00Z", "2026-03-05T12:00:00Z", "yesterday", "0", "0001-01-01T00:00+14:00"]
)
def test_an_impossible_clock_is_flagged_and_the_receipt_time_used(application, claimed):
    log = add_log(application, timestamp=claimed, received_at=NOON)
    assert (log.timestamp, log.bad_timestamp) == (NOON, claimed)


def test_an_empty_map_may_be_written_as_a_list(application):
    [log] = add_logs(application, [b'{"message": "m", "request_context": []}'])
    assert log.message == "m"


def test_unknown_fields_are_kept_as_spelled(application):
    [log] = add_logs(application, [b'{"message": "m", "total": 1.10, "request_context": {"ip": "::1"}}'])
    assert log.extra == '{"total":1.10,"request_context":{"ip":"::1"}}'


@pytest.mark.parametrize("fields", [{"endpoint": "/?" + "a" * 2**20}, {"headers": {"a": "b" * 2**20}}])
def test_a_head_that_no_server_would_take_is_quarantined(application, fields):
    summary = ingest(application, [record(**fields), record()])

    assert (summary.accepted, summary.errors[0]["reason"]) == (
        1,
        "The endpoint and headers are larger than 1 MB.",
    )
