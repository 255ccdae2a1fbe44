from datetime import timedelta
from urllib.parse import quote

import pytest
from django.utils import timezone

from errors.console.timeline import building
from tests.support.logs import add_log
from tests.support.phones import add_phone_log
from tests.support.replaying import add_target, replay
from tests.support.target import LedgerTarget, Reply

SECOND, MINUTE = timedelta(seconds=1), timedelta(minutes=1)


@pytest.fixture
def start():
    return timezone.now() - 60 * MINUTE


def test_a_trace_is_in_time_order_whatever_order_it_arrived_in(application, other_application, api, start):
    add_phone_log(application, correlation_id="c", timestamp=start + 2 * SECOND, screen="Cook")
    add_log(application, correlation_id="c", timestamp=start + SECOND, service_name="second")
    add_log(application, correlation_id="c", timestamp=start, service_name="first")
    add_log(other_application, correlation_id="c")
    add_phone_log(other_application, correlation_id="c")

    first, second, phone = api("engineer").get("/api/v1/traces/c").json()["events"]

    assert [(event["kind"], event["service_name"]) for event in (first, second)] == [
        ("server", "first"),
        ("server", "second"),
    ]
    assert (phone["kind"], phone["cause"], phone["error_details"]["screen"]) == ("client", "backend", "Cook")
    assert phone["clock_warning"] == ""


@pytest.mark.parametrize("correlation_id", ["a/b//c", "ends/", "заказ №5?#%", "x" * 600, "two\nlines"])
def test_a_correlation_id_is_any_text(application, api, correlation_id):
    add_log(application, correlation_id=correlation_id)
    add_phone_log(application, correlation_id=correlation_id)

    assert len(api().get(f"/api/v1/traces/{quote(correlation_id)}").json()["events"]) == 2


def test_a_trailing_slash_is_tolerated_and_an_unknown_id_has_no_events(application, api):
    add_log(application, correlation_id="c")

    assert len(api().get("/api/v1/traces/c/").json()["events"]) == 1
    assert api().get("/api/v1/traces/nobody").json() == {"events": [], "truncated": False}
    assert api().get("/api/v1/traces").status_code == 400


def test_a_users_timeline_joins_phones_by_correlation_id(application, api, signed_in):
    for user, correlation_id in (("anna", "one"), ("anna", ""), ("boris", "two")):
        add_log(application, user_id=user, correlation_id=correlation_id)
        add_phone_log(application, correlation_id=correlation_id)

    events = api().get("/api/v1/traces", {"user_id": "anna"}).json()["events"]

    assert [(event["kind"], event["correlation_id"]) for event in events] == [
        ("server", "one"),
        ("client", "one"),
        ("server", ""),
    ]
    assert signed_in().get("/admin/timeline/", {"q": " anna "}).url == "/admin/timeline/?user_id=anna"


def test_a_long_timeline_keeps_the_newest_and_says_that_it_is_cut(application, api, monkeypatch):
    monkeypatch.setattr(building, "MAX_EVENTS", 2)
    logs = [add_log(application, correlation_id="c") for _ in range(4)]

    answer = api().get("/api/v1/traces/c").json()

    assert [event["id"] for event in answer["events"]] == [log.pk for log in logs[2:]]
    assert answer["truncated"] is True


@pytest.mark.parametrize(
    ("offset", "fields", "warning"),
    [
        (-30 * SECOND, {"http_status": 400}, "seems slow: it is dated 30 s before"),
        (-10 * MINUTE, {}, "seems slow: it is dated 10 min before"),
        (10 * MINUTE, {"error_code": "ERR-702"}, "seems fast"),
        (63 * MINUTE, {}, "runs ahead"),
        (SECOND, {"timestamp": "1970-01-01T00:00:00Z"}, "said 1970"),
        # It timed out before the service failed, was offline at first, or failed again later on its own.
        (-30 * SECOND, {}, None),
        (-10 * MINUTE, {"is_internet_reachable": False}, None),
        (10 * MINUTE, {}, None),
    ],
)
def test_a_skewed_clock_is_marked(application, api, start, offset, fields, warning):
    add_log(application, correlation_id="c", timestamp=start)
    add_phone_log(application, correlation_id="c", **{"timestamp": start + offset} | fields)

    warnings = {
        event["kind"]: event["clock_warning"] for event in api().get("/api/v1/traces/c").json()["events"]
    }

    assert warnings["server"] == ""
    assert warning in warnings["client"] if warning else warnings["client"] == ""


def test_a_replay_shows_under_every_correlation_id_of_its_operation(
    application, actor, api, signed_in, start
):
    tries = [add_log(application, timestamp=start + n * SECOND, raw_payload={"n": 1}) for n in range(2)]
    with LedgerTarget() as service:
        service.queue(Reply(429))
        add_target(actor, service.url)
        replay(actor, tries)

    for log in tries:
        events = api().get(f"/api/v1/traces/{log.correlation_id}").json()["events"]
        assert [(event["kind"], event.get("outcome")) for event in events] == [
            *(("server", None), ("replay", "retry"), ("replay", "delivered"))
        ]
    assert "Replay, attempt 2" in signed_in().get("/admin/timeline/?user_id=usr_1").text
    [group] = api().get("/api/v1/groups").json()["results"]
    assert api().get(f"/api/v1/groups/{group['id']}").json()["operations"] == {"recovered": 1}
