import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errata_sdk import InvalidReplayError, Replay, verify_replay
from tests.sdk.peers import OTHER_SECRET, SECRET, replay_headers

TARGET, BODY = "/fridge/add?q=%D1%8F", b'{"a": 1}'


def verify(headers, **changes):
    return verify_replay(
        **{"method": "POST", "target": TARGET, "body": BODY, "secret": SECRET} | changes, headers=headers
    )


@settings(derandomize=True, max_examples=50, deadline=None)
@given(user=st.text(st.characters(codec="utf-8")))
def test_any_user_comes_back_as_it_was_signed(user):
    assert verify(replay_headers(TARGET, BODY, user=user)) == Replay("r-1", user or None)


def test_either_side_may_hold_two_secrets_during_rotation():
    assert verify(replay_headers(TARGET, BODY, secrets=[OTHER_SECRET, SECRET]))
    assert verify(replay_headers(TARGET, BODY), secret=f"{OTHER_SECRET} {SECRET}")


@pytest.mark.parametrize(
    "change", [{"method": "PUT"}, {"target": "/fridge/add?q=1"}, {"body": b"{}"}, {"secret": OTHER_SECRET}]
)
def test_a_changed_request_is_refused(change):
    with pytest.raises(InvalidReplayError):
        verify(replay_headers(TARGET, BODY), **change)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(name=st.sampled_from(sorted(replay_headers(TARGET, BODY))), value=st.text(st.characters()))
def test_any_changed_header_is_refused_with_a_reason(name, value):
    with pytest.raises(InvalidReplayError):
        verify(replay_headers(TARGET, BODY) | {name: value})


@pytest.mark.parametrize("age_seconds", [400, -400])
def test_a_stale_or_future_signature_is_refused(age_seconds):
    with pytest.raises(InvalidReplayError, match="five minutes"):
        verify(replay_headers(TARGET, BODY, age_seconds=age_seconds))


@pytest.mark.parametrize("absent", ["webhook-signature", "X-Replay-Id"])
def test_an_unsigned_request_or_a_partners_webhook_is_no_replay(absent):
    headers = replay_headers(TARGET, BODY)
    del headers[absent]

    assert verify(headers) is None


SIGNED = {"x-tenant-id": "north", "errata-seed": "5" * 32}


@pytest.mark.parametrize(
    "change",
    [
        {"x-tenant-id": "south"},
        {"x-tenant-id": None},
        {"errata-seed": "6" * 32},
        {"X-Org": "added"},
        {"X-Replay-Signed-Headers": "errata-seed"},
        {"X-Replay-Headers-Signature": None},
        {"X-Replay-Signed-Headers": None, "X-Replay-Headers-Signature": None},
    ],
    ids=str,
)
def test_a_tenant_that_was_changed_added_or_removed_is_refused(change):
    headers = replay_headers(TARGET, BODY, signed=SIGNED)
    assert verify(headers)

    with pytest.raises(InvalidReplayError, match="header"):
        verify({name: value for name, value in (headers | change).items() if value})


def test_the_applications_list_says_which_headers_must_be_signed():
    headers = replay_headers(TARGET, BODY)

    assert verify(headers | {"X-Shop-Token": "the target's credential", "X-Organic": "1"})
    assert verify(headers | {"X-Store": "1"}, tenant_headers=["X-Region"])
    with pytest.raises(InvalidReplayError, match="x-region is not signed"):
        verify(headers | {"X-Region": "1"}, tenant_headers=["X-Region"])
