"""Failures that the framework or the service answers itself, in real DRF and FastAPI services."""

import gzip
import json

import pytest
from fastapi import HTTPException
from fastapi.exceptions import RequestValidationError
from hypothesis import given
from hypothesis import strategies as st

from errata_sdk.handled import examine, with_members
from errata_sdk.mappings import Mappings
from tests.sdk.peers import mapping, payload


def test_an_invalid_request_gets_its_code_and_keeps_its_field_errors(bank):
    answer = bank.pay(amount="five")

    said = answer.json()
    assert (answer.status_code, said.pop("error_code")) == (400, "ERR-701")
    assert said.pop("correlation_id") == answer.headers["X-Correlation-ID"]
    if bank.kind.startswith("drf"):
        assert said == {"amount": ["A valid integer is required."]}
    else:
        assert [each["loc"] for each in said["detail"]] == [["body", "amount"]]
    log = bank.log_of(answer)
    assert (log["error_code"], log["stage"], log["request_context"]["user_id"]) == (
        "ERR-701",
        "validation",
        "anna",
    )
    assert json.loads(payload(log))["amount"] == "five"
    title, field = log["message"].splitlines()
    assert (title, "amount: " in field, "five" in field) == ("The request is not valid.", True, False)
    assert "Errata-Applied" not in answer.headers


@pytest.mark.parametrize("then", ["raise 400", "raise 403", "return 409", "raise 429"])
def test_the_services_own_client_error_is_logged_and_left_as_it_is(bank, then):
    answer = bank.pay(then)

    log, status = bank.log_of(answer), int(then[-3:])
    assert (answer.status_code, "error_code" in answer.text) == (status, False)
    assert (log["http_status"], log["stage"], log.get("error_code"), log.get("applied")) == (
        status,
        "declined",
        None,
        None,
    )
    assert ("Try later." in log["message"]) == then.startswith("raise")
    assert ("raw_payload_base64" in log) == (status in (400, 409))


def test_a_mapped_exception_gets_its_code_from_the_services_own_handler_too(bank):
    answer = bank.pay("no funds")

    assert (answer.status_code, answer.json()["error_code"], answer.json()["detail"]) == (
        402,
        "ERR-711",
        "Top up.",
    )
    log = bank.log_of(answer)
    assert (log["message"], log["stage"], "in go_on" in log["stack_trace"]) == ("3 short", "declined", True)


@pytest.mark.parametrize("then", ["wrap", "wrap without from"])
def test_a_wrapped_timeout_is_lost_work_with_its_cause_its_trace_and_its_code(bank, then):
    answer = bank.pay(then)

    assert (answer.status_code, answer.json()["error_code"]) == (503, "ERR-904")
    assert (answer.json()["detail"], answer.headers["Errata-Applied"]) == ("Try later." * 50, "lost")
    log = bank.log_of(answer)
    assert (log["error_code"], log["exception_class"]) == ("ERR-904", "TimeoutError")
    assert (log["message"], log.get("stage")) == ("the card network is silent", None)
    assert "in ask_the_card_network" in log["stack_trace"]
    assert "raise http_error(504)" in log["stack_trace"]


def test_an_unmapped_5xx_keeps_its_answer_and_names_its_exception(bank):
    answer = bank.pay("raise 500")

    log = bank.log_of(answer)
    assert (answer.status_code, list(answer.json())) == (500, ["detail"])
    assert (log["error_code"], "in go_on" in log["stack_trace"]) == ("ERR-999", True)


def test_an_unknown_path_still_has_no_exception_and_no_code(bank):
    log = bank.log_of(bank.client.post("/wp-login.php"))

    assert not {"exception_class", "error_code", "stage"} & log.keys()


def test_sentry_and_opentelemetry_see_a_crash_once_and_so_does_errata_though_it_was_logged(bank):
    answer = bank.pay("log and raise")

    assert answer.json() == {"error_code": "ERR-904", "correlation_id": answer.headers["X-Correlation-ID"]}
    in_otel = (
        ["log TimeoutError", "span TimeoutError"] if bank.kind == "fastapi-sync" else ["span TimeoutError"]
    )
    assert bank.seen(answer) == (["TimeoutError"], in_otel)
    assert ("X-Content-Type-Options" in answer.headers) == bank.kind.startswith("drf")


def test_a_business_error_is_no_crash_to_them(bank):
    answer = bank.pay("business")

    assert (answer.status_code, bank.seen(answer)) == (409, ([], []))


def test_a_captured_exception_of_a_request_that_succeeds_is_no_failed_request(bank):
    answer = bank.pay("capture")

    log = bank.log_of(answer)
    assert (answer.status_code, log["error_code"], log["stage"]) == (201, "ERR-904", "caught")
    assert (log["request_context"], log["during"]) == ({"user_id": "anna"}, "POST /payments")
    assert (len(log["trace_id"]), "in ask_the_card_network" in log["stack_trace"]) == (32, True)


def test_a_captured_exception_explains_the_5xx_that_follows(bank):
    answer = bank.pay("capture and 502")

    log = bank.log_of(answer)
    assert (answer.status_code, log["http_status"], log["exception_class"]) == (502, 502, "TimeoutError")
    assert ("stage" in log, json.loads(payload(log))["amount"]) == (False, 5)


def test_a_logged_error_has_its_template_and_extras(bank):
    log = bank.log_of(bank.pay("log"))

    expected = {"message": "No rate for EUR", "message_template": "No rate for %s", "logger": "bank.rates"}
    assert log.items() >= (expected | {"exception_class": "TimeoutError", "level": "error"}).items()
    assert log["extra"]["pair"] == {"to": "EUR"}


def raised_from(cause, status):
    error = HTTPException(status)
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("status", "error", "expected"),
    [
        (404, HTTPException(404), (None, 404, None)),
        (422, RequestValidationError(["no shape"]), (None, 422, "validation")),
        (409, raised_from(KeyError(), 409), ("ERR-100", 409, "declined")),
        (403, raised_from(EOFError(), 403), ("ERR-702", 403, "declined")),
        (500, raised_from(EOFError(), 500), ("ERR-702", 400, None)),
        (429, raised_from(TimeoutError(), 429), ("ERR-904", 503, None)),
    ],
)
def test_it_is_a_client_error_only_if_the_service_and_the_registry_both_say_so(status, error, expected):
    rules = [("ERR-998", 503, "Exception"), ("ERR-100", 500, "KeyError")]
    rules += [("ERR-702", 400, "EOFError"), ("ERR-904", 503, "TimeoutError")]
    document = {"path_prefix": "", "mappings": [mapping(code, each, [name]) for code, each, name in rules]}

    failure = examine(Mappings.parse(json.dumps(document).encode()), "/", status, error)

    assert (*failure.verdict, failure.stage) == expected


MEMBERS = {"error_code": "ERR-701", "correlation_id": "tap"}
documents = st.recursive(
    st.none() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["name", "error_code"]), inner),
    max_leaves=5,
)


@given(documents, st.booleans())
def test_a_coded_answer_loses_nothing_that_the_service_said(said, is_compressed):
    body = json.dumps(said).encode()
    sent = (gzip.compress(body), {"content-encoding": "gzip"}) if is_compressed else (body, {})

    coded = json.loads(with_members(*sent, MEMBERS))

    if isinstance(said, dict) and isinstance(said.get("error_code", ""), str):
        assert coded == said | MEMBERS
    else:
        assert coded == {"detail": said} | MEMBERS


@pytest.mark.parametrize(
    ("kind", "kept"), [("text/plain; charset=utf-8", {"detail": "Нет"}), ("text/html", {})]
)
def test_text_is_kept_as_the_detail_and_a_page_is_not(kind, kept):
    assert json.loads(with_members("Нет".encode(), {"content-type": kind}, MEMBERS)) == kept | MEMBERS
