import gzip
import json
import zlib

import brotli
import pytest

from replay.transport.exceptions import InvalidSettingError
from replay.transport.exchange import MAX_ANSWER_BYTES, MAX_BODY_BYTES
from replay.transport.failure_rules import parse_failure_rule
from tests.replay.transport.sending import send, target_at
from tests.support.target import Reply

FAILURES = [
    b'{"error_code": "ERR-702"}',
    b'{"error_code": 1001}',
    b'{"data": null, "errors": [{"message": "no"}]}',
    b'{"data": {"pay": null}, "errors": ["no"]}',
    b'[{"data": {}}, {"errors": [{"message": "no"}]}]',
    b'{"jsonrpc": "2.0", "id": 1, "error": {"code": -32000, "message": "no"}}',
    b'{"id": 1, "result": null, "error": "no"}',
    b'[{"jsonrpc": "2.0", "id": 1, "result": 1}, {"jsonrpc": "2.0", "id": 2, "error": {"code": 1}}]',
    b'\xef\xbb\xbf {"rate": NaN, "note": "\xff", "error_code": "E1"}',
]
SUCCESSES = [
    *(b'{"error_code": %b}' % code for code in (b"null", b'""', b"0", b'"0"', b"false", b'"OK"')),
    *(b'{"data": {}, "errors": %b}' % errors for errors in (b"[]", b"null", b"0", b"{}")),
    b'{"jsonrpc": "2.0", "id": 1, "result": 1, "error": null}',
    b'{"saved": {"error_code": "ERR-702", "errors": [{"message": "no"}]}}',
    b'[{"id": 1, "error_code": "ERR-702", "errors": [{"message": "no"}]}]',
    b'{"id": 7, "error": 0.02}',
    b'<p>"error_code": "ERR-702"</p>',
    b"",
]


def answered(service, reply, **settings):
    service.queue(reply)
    return send(target_at(service.url, **settings), rolls_back={"ERR-702"})


@pytest.mark.parametrize("body", FAILURES)
def test_a_2xx_that_reports_a_failure_is_unknown(service, body):
    result = answered(service, Reply(body=body))

    assert (result.outcome, result.kind) == ("unknown", "reported_failure")


@pytest.mark.parametrize("body", SUCCESSES)
def test_a_mere_mention_of_errors_is_no_failure(service, body):
    assert answered(service, Reply(body=body)).outcome == "delivered"


@pytest.mark.parametrize(
    ("encoding", "pack"),
    [("", bytes), ("gzip", gzip.compress), ("deflate", zlib.compress), ("br", brotli.compress)],
)
@pytest.mark.parametrize(("code", "outcome"), [("ERR-702", "unknown"), (None, "delivered")])
def test_the_end_of_a_long_or_compressed_answer_is_read(service, encoding, pack, code, outcome):
    body = json.dumps({"data": "x" * 500_000, "error_code": code}).encode()

    result = answered(service, Reply(body=pack(body), headers={"Content-Encoding": encoding}))

    assert (result.outcome, result.error_code, result.answer) == (
        outcome,
        code or "",
        body[:MAX_ANSWER_BYTES],
    )


@pytest.mark.parametrize(
    "reply",
    [
        Reply(body=b'{"data": null, "err', headers={"Content-Length": 99}, close=True),
        Reply(body=gzip.compress(b'{"data": null}')[:-9], headers={"Content-Encoding": "gzip"}),
        Reply(body=b'{"data": "%b"}' % (b"x" * 2 * MAX_BODY_BYTES)),
    ],
    ids=["cut", "cut and compressed", "too long"],
)
def test_json_that_could_not_be_read_to_its_end_proves_nothing(service, reply):
    result = answered(service, reply)

    assert (result.outcome, result.kind) == ("unknown", "unread_answer")


@pytest.mark.parametrize(
    ("rule", "failure", "success"),
    [
        ("/ok = false", b'{"ok": false}', b'{"ok": 0}'),
        ('/status != "done"', b'{"status": "held"}', b'{"status": "done"}'),
        ("/code!=0", b'{"code": 7}', b'{"id": 7}'),
        ("/a~1b/0/error != null", b'{"a/b": [{"error": "no"}]}', b'{"a/b": []}'),
        ("contains <Ошибка>", "<r><Ошибка></r>".encode(), b"<r/>"),
    ],
)
def test_a_target_has_rules_of_its_own(service, rule, failure, success):
    rules = (parse_failure_rule(rule),)

    outcomes = [
        answered(service, Reply(body=body), failure_rules=rules).outcome for body in (failure, success)
    ]

    assert outcomes == ["unknown", "delivered"]


@pytest.mark.parametrize("rule", ["", "ok = false", "/status = done", "/ok", "contains "])
def test_a_rule_that_cannot_be_read_is_refused(rule):
    with pytest.raises(InvalidSettingError, match="Write a rule"):
        parse_failure_rule(rule)


@pytest.mark.parametrize(
    ("status", "headers", "outcome"),
    [
        *[(status, {}, "unknown") for status in (302, 303)],
        *[(status, {}, "rejected") for status in (301, 307, 308, 409)],
        (409, {"Retry-After": "2"}, "unknown"),
    ],
)
def test_a_redirect_or_conflict_may_follow_the_work(service, status, headers, outcome):
    result = answered(service, Reply(status, headers=headers))

    assert (result.outcome, result.retry_after_seconds) == (outcome, 2 if headers else None)


@pytest.mark.parametrize("status", [200, 401, 422, 429, 500])
def test_partial_work_is_unknown_whatever_the_status_and_code(service, status):
    result = answered(service, Reply(status, {"error_code": "ERR-702"}, {"Errata-Applied": "maybe"}))

    assert (result.outcome, result.partly_applied) == ("unknown", True)


@pytest.mark.parametrize(
    ("headers", "stored"),
    [
        ({"Idempotent-Replayed": "true"}, True),
        ({"X-Idempotency-Replayed": "True"}, True),
        ({"Idempotency-Replay": "1"}, True),
        ({"Idempotency-Status": "Duplicate"}, True),
        ({"Idempotent-Replayed": "false"}, False),
        ({"Idempotency-Key": "1"}, False),
    ],
)
def test_a_stored_answer_is_recognised(service, headers, stored):
    assert answered(service, Reply(500, headers=headers)).stored is stored
