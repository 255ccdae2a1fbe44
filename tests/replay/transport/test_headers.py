import base64
import hmac

import pytest

from errors.base.core.webhooks import decode_secret, generate_secret
from replay.transport.credentials import parse_auth
from replay.transport.curl import as_curl
from replay.transport.exceptions import InvalidSettingError
from tests.replay.transport.sending import SECRET, saved, send, target_at

MEANINGFUL = {
    "Accept": "application/vnd.shop.v2+json",
    "accept-language": "ru",
    "Content-Language": "ru",
    "If-Match": '"v7"',
    "If-Unmodified-Since": "Mon, 04 Jan 2027 12:00:30 GMT",
    "X-API-Version": "3",
    "Stripe-Version": "2026-01-01",
    "X-Tenant-ID": "a",
    "x_org_id": "7",
    "errata-seed": "0f" * 16,
}
FORBIDDEN = [
    *("Authorization", "Cookie", "X-Api-Key", "Proxy-Authorization", "X-Forwarded-For", "X_Forwarded_User"),
    *("Forwarded", "X-Real-IP", "X-HTTP-Method-Override", "X-Original-URL", "X-Rewrite-URL", "Host", "TE"),
    *("Transfer-Encoding", "Content-Length", "Accept-Encoding", "X-Replay-User", "webhook-signature"),
]


def test_only_headers_that_carry_meaning_go(service):
    others = dict.fromkeys([*FORBIDDEN, "X-Debug", "User-Agent", "X-Conversion-ID", "Content-MD5"], "other")

    send(target_at(service.url), saved(headers=MEANINGFUL | others))

    received = service.requests[0].headers
    assert {name: received.getall(name) for name in MEANINGFUL} == {n: [v] for n, v in MEANINGFUL.items()}
    assert "other" not in received.values()


def test_a_target_adds_names(service):
    send(target_at(service.url, extra_headers=("X-Hub-Signature",)), saved(headers={"x-hub-signature": "s"}))

    assert service.requests[0].headers["X-Hub-Signature"] == "s"


@pytest.mark.parametrize("name", [*FORBIDDEN, "X-A: b", ""])
def test_a_target_cannot_add_a_forbidden_name(name):
    with pytest.raises(InvalidSettingError):
        target_at("http://127.0.0.1", extra_headers=(name,))


def test_the_applications_list_replaces_the_default_tenant_rule(service):
    send(target_at(service.url, tenant_headers=("X-Farm",)), saved(headers={"x-farm": "7", "X-Shop": "a"}))

    received = service.requests[0].headers
    assert (received["X-Replay-Signed-Headers"], received["X-Farm"], received.get("X-Shop")) == (
        "x-farm",
        "7",
        None,
    )


@pytest.mark.parametrize("logged", ["Ромашка", "Ромашка".encode().decode("latin-1")])
def test_a_value_arrives_as_the_bytes_that_the_client_sent(service, logged):
    send(target_at(service.url), saved(headers={"X-Company": logged}))

    assert service.requests[0].headers["X-Company"].encode("latin-1") == "Ромашка".encode()
    assert "'x-company: Ромашка'" in as_curl(target_at(service.url), saved(headers={"X-Company": logged}))


@pytest.mark.parametrize(
    ("headers", "settings", "names"),
    [
        ({}, {}, []),
        (
            MEANINGFUL | {"X-Shop": "Ё", "host": "a.example"},
            {},
            ["errata-seed", "x-shop", "x-tenant-id", "x_org_id"],
        ),
        ({"Host": "a.example:8443"}, {"serves_hosts": True}, ["host"]),
        ({}, {"credentials": parse_auth({"headers": {"X-Account": "7", "X-Key": "k"}})}, ["x-account"]),
    ],
)
def test_the_tenant_is_signed_with_each_secret(service, headers, settings, names):
    secrets = (generate_secret(), SECRET)
    send(target_at(service.url, signing_secrets=secrets, **settings), saved(headers=headers))

    received = service.requests[0].headers
    text = f"headers.{received['webhook-id']}.{received['webhook-timestamp']}."
    text += "".join(f"{name}:{received.getone(name)}\n" for name in names)
    digests = [hmac.digest(decode_secret(secret), text.encode("latin-1"), "sha256") for secret in secrets]
    assert received.get("X-Replay-Signed-Headers") == (";".join(names) or None)
    assert received["X-Replay-Headers-Signature"].split() == [
        f"v1,{base64.b64encode(d).decode()}" for d in digests
    ]


def test_the_original_host_goes_as_a_header_to_the_base_url(service):
    send(target_at(service.url, serves_hosts=True), saved(headers={"Host": "a.invalid"}))

    assert service.requests[0].headers.getall("Host") == ["a.invalid"]


@pytest.mark.parametrize(
    ("headers", "settings", "reason"),
    [
        ({"X-Tenant-ID": "[masked]"}, {}, "masked_header"),
        ({"If-Match": "[Filtered]"}, {}, "masked_header"),
        ({"X-Tenant-ID": "a\r\nX-Role: admin"}, {}, "bad_header"),
        ({"X-Tenant ID": "a"}, {}, "bad_header"),
        ({"X-Forwarded-Tenant": "a"}, {}, "tenant_not_sent"),
        ({}, {"serves_hosts": True}, "no_host"),
        ({"host": "a/b"}, {"serves_hosts": True}, "no_host"),
        (
            {"X-Tenant-ID": "a"},
            {"credentials": parse_auth({"headers": {"x-tenant-id": "b"}})},
            "other_tenant",
        ),
    ],
)
def test_a_request_that_would_change_its_meaning_is_not_sent(service, headers, settings, reason):
    result = send(target_at(service.url, **settings), saved(headers=headers))

    assert (result.kind, result.sent, service.connections) == (reason, False, 0)


def test_a_fixed_header_replaces_the_originals(service):
    fixed = parse_auth({"headers": {"X-Api-Version": "4", "X-Tenant-ID": "a"}})

    send(target_at(service.url, credentials=fixed), saved(headers=MEANINGFUL))

    received = service.requests[0].headers
    assert (received.getall("X-Api-Version"), received.getall("X-Tenant-ID")) == (["4"], ["a"])


def test_the_curl_line_shows_the_headers_with_their_masks():
    target = target_at("http://127.0.0.1", extra_headers=("X-Sign",))

    command = as_curl(target, saved(headers={"If-Match": "*", "X-Sign": "[masked]", "X-Debug": "1"}))

    assert "-H 'if-match: *'" in command
    assert "-H 'x-sign: [masked]'" in command
    assert "x-debug" not in command.lower()
