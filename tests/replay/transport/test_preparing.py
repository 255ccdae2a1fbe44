import hashlib
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from standardwebhooks import Webhook, WebhookVerificationError

from errors.base.core.webhooks import generate_secret
from replay.transport.wire import is_plain, user_value
from tests.replay.transport.sending import SECRET, saved, send, send_all, target_at

ALWAYS = {
    "X-Replay-Headers-Signature",
    "Host",
    "User-Agent",
    "Accept",
    "Content-Length",
    "Connection",
    "X-Replay-Id",
    "X-Replay-Attempt",
}
ALWAYS |= {"Idempotency-Key", "webhook-id", "webhook-timestamp", "webhook-signature"}


def test_a_request_arrives_with_its_exact_body_and_the_replay_headers(service):
    body = bytes(range(256)) * 8000
    headers = {
        "Content-Type": 'multipart/form-data; boundary="a b"',
        "Content-Encoding": "gzip",
        "X-Correlation-ID": "trace 7%",
        "X-Replay-Id": "r1",
        "X-Replay-Attempt": "3",
        "X-Replay-User": "usr%25204",
        "Idempotency-Key": '"k%1"',
    }
    request = saved(
        body=body,
        content_type=headers["Content-Type"],
        content_encoding="gzip",
        correlation_id="trace 7%",
        attempt=3,
        user_id="usr%204",
        idempotency_key='"k%1"',
    )

    send(target_at(service.url), request)

    [received] = service.requests
    assert received.body == body
    assert {name: received.headers[name] for name in headers} == headers


@pytest.mark.parametrize("body", [b"", b"x", b"5", b"[draft] hello"])
def test_what_the_log_lacked_is_not_invented(service, body):
    send(target_at(service.url), saved(body=body))

    assert set(service.requests[0].headers) == ALWAYS


@pytest.mark.parametrize(("logged", "sent"), [("", "application/json"), ("text/plain", "text/plain")])
def test_a_json_body_that_was_logged_without_a_type_is_sent_as_json(service, logged, sent):
    send(target_at(service.url), saved(body=b' {"price": 1.10}', content_type=logged))

    assert service.requests[0].headers["Content-Type"] == sent


def test_no_logged_value_adds_a_header(service):
    values = ["a\r\nX-Admin: 1", "a\nX-Admin: 1", "Пётр", " a ", "a\0", "\ud800", "a\tb"]
    requests = [saved(user_id=value, correlation_id=value, idempotency_key=value) for value in values]

    send_all(target_at(service.url), requests)

    for value, received in zip(values, service.requests, strict=True):
        assert set(received.headers) == ALWAYS | {"Content-Type", "X-Replay-User", "X-Correlation-ID"}
        for name in ("X-Replay-User", "X-Correlation-ID", "Idempotency-Key"):
            assert unquote(received.headers[name], errors="surrogatepass") == value


@pytest.mark.parametrize("field", ["content_type", "content_encoding"])
def test_a_content_header_that_breaks_its_line_is_refused(service, field):
    result = send(target_at(service.url), saved(**{field: "a\r\nX-Admin: 1"}))

    assert (result.outcome, result.kind, service.connections) == ("rejected", "bad_header", 0)


@settings(derandomize=True)
@given(st.text() | st.text("%41 a"))
def test_a_receiver_can_always_decode_the_user(user_id):
    assert is_plain(user_value(user_id))
    assert unquote(user_value(user_id)) == user_id


@pytest.mark.parametrize("user_id", ["", "Пётр"])
def test_the_signature_binds_what_the_receiver_sees_under_every_secret(service, user_id):
    newer = generate_secret()
    target = target_at(f"{service.url}/base", signing_secrets=(newer, SECRET))

    send(target, saved(method="put", endpoint="/я?a=1", user_id=user_id, idempotency_key="ключ"))

    [received] = service.requests
    headers = dict(received.headers)
    bound = [received.method, received.target, headers.get("X-Replay-User", ""), headers["Idempotency-Key"]]
    assert headers["webhook-id"] == "r1_" + hashlib.sha256("\n".join(bound).encode()).hexdigest()
    for secret in (newer, SECRET):
        assert Webhook(secret).verify(received.body, headers) == {"price": 1.1}
    with pytest.raises(WebhookVerificationError):
        Webhook(generate_secret()).verify(received.body, headers)
