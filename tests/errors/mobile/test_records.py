import json

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from errors.ingest.batches import ingest
from errors.mobile.kinds import MOBILE_LOG
from errors.mobile.models import MobileLog
from errors.mobile.records import SECTIONS, TOP
from tests.support.logs import add_log
from tests.support.phones import add_phone_log, add_phone_logs, phone_record

MEMBERS = [*TOP, *SECTIONS, *(name for members in SECTIONS.values() for name in members)]
TEXT = st.text(st.one_of(st.characters(), st.sampled_from("\x00\ud800")))
ANYTHING = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), TEXT),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)


def test_every_member_is_optional(application):
    [log] = add_phone_logs(application, [b"{}"])

    assert (log.cause, log.timestamp, log.bad_timestamp, log.extra) == ("app", log.received_at, "", "")


def test_values_in_another_spelling_are_read(application):
    log = add_phone_log(
        application,
        battery_level="0.5",
        is_charging="TRUE",
        build_number=412,
        http_status="503",
        error_code=924,
    )

    assert (log.battery_level, log.is_charging, log.build_number) == (0.5, True, "412")
    assert (log.http_status, log.error_code, log.extra) == (503, "ERR-924", "")


def test_what_is_unknown_or_of_the_wrong_type_is_kept_aside(application):
    log = add_phone_log(
        application, battery_level=-1, version={"a": 1}, network_state=[1], mood="bad", screen="Home"
    )

    assert (log.battery_level, log.version, log.screen) == (None, "", "Home")
    assert json.loads(log.extra) == {
        "client_application": {"version": {"a": 1}},
        "device_telemetry": {"battery_level": -1},
        "network_state": [1],
        "mood": "bad",
    }


@settings(max_examples=60)
@given(fields=st.dictionaries(st.sampled_from(MEMBERS), ANYTHING, max_size=12))
def test_no_value_loses_a_log_or_breaks_its_answer(application, api, fields):
    summary = ingest(application, [phone_record(**fields)], kind=MOBILE_LOG)

    assert summary.accepted + summary.duplicates == 1
    assert api().get(f"/api/v1/mobile-logs/{MobileLog.objects.latest('id').pk}").status_code == 200


@pytest.mark.parametrize("member", MEMBERS)
def test_a_secret_is_masked_in_any_member_and_where_the_message_quotes_it(application, member):
    fields = {"system_message": "refused hunter2-secret", "password": "hunter2-secret"}
    add_phone_log(application, **fields | {member: "token=abcdef0123456789xyz"})

    stored = str(MobileLog.objects.values().get())
    assert "hunter2" not in stored
    assert "abcdef0123" not in stored


def test_a_resent_log_is_stored_once_by_its_id_or_else_by_its_dated_content(application):
    dated = json.loads(phone_record(screen="Home", a=1, b=2))
    reordered = json.dumps(dict(reversed(dated.items())), indent=1).encode()
    records = [
        phone_record(event_id="e1"),
        phone_record(event_id="e1"),
        json.dumps(dated).encode(),
        reordered,
    ]

    summary = ingest(application, [*records, b"{}", b"{}"], kind=MOBILE_LOG)

    assert (summary.accepted, summary.duplicates) == (4, 2)


def test_a_phone_cannot_make_a_server_log_pass_for_a_duplicate(application):
    add_phone_log(application, event_id="e1")

    assert add_log(application, event_id="e1").event_id == "e1"


def test_an_impossible_clock_is_flagged_and_replaced(application):
    now = timezone.now()
    log = add_phone_log(application, timestamp="1970-01-01T00:00:09Z", received_at=now)

    assert (log.timestamp, log.bad_timestamp) == (now, "1970-01-01T00:00:09Z")
