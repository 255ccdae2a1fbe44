from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from importlib import import_module
from uuid import uuid4

import pytest
from django.db import connection, transaction
from django.db.models import Sum
from django.utils import timezone

from errors.console.timeline.building import timeline_of
from errors.mobile import rollups
from errors.mobile.causes import evidence_of
from errors.mobile.models import CauseTotal, FacetRollup, MobileLog
from errors.mobile.retention import expire
from errors.mobile.tasks import count_unexplained, explain_mobile_logs
from errors.privacy.erasing import erase_user
from tests.support.logs import add_log, matching_ids
from tests.support.phones import add_phone_log, add_phone_logs, phone_record
from tests.support.waiting import eventually

DAY = timedelta(days=1)


def totals():
    return dict(CauseTotal.objects.values_list("cause", "logs"))


def rolled_up(facet, by):
    rows = FacetRollup.objects.filter(facet=facet, span_seconds=60, logs__gt=0)
    return dict(rows.values_list(by).annotate(Sum("logs")))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"is_internet_reachable": False}, "network"),
        ({"connection_type": "NONE"}, "network"),
        ({"signal_strength_dbm": -112}, "network"),
        ({"signal_strength_dbm": -90, "connection_type": "wifi"}, "network"),
        ({"signal_strength_dbm": -90, "connection_type": "cellular"}, "app"),
        ({"battery_level": 0.04, "is_charging": False}, "device"),
        ({"battery_level": 0.04, "is_charging": True}, "app"),
        ({"battery_level": -1, "is_charging": False}, "app"),
        ({"storage_available_mb": 0}, "device"),
        ({"is_internet_reachable": None}, "app"),
        (
            {"http_status": 500, "error_code": "ERR-702", "battery_level": 0.14, "is_charging": False},
            "backend",
        ),
        ({"http_status": 400, "error_code": "ERR-702", "signal_strength_dbm": -106}, "backend"),
        ({"http_status": 502}, "backend"),
        ({"http_status": 404, "local_error_code": "RN-NET-04"}, "app"),
    ],
)
def test_telemetry_decides_the_cause(application, fields, cause):
    assert add_phone_log(application, **fields).cause == cause


def test_the_first_cause_wins_and_all_the_evidence_shows(application):
    add_log(application, correlation_id="c")
    log = add_phone_log(application, correlation_id="c", signal_strength_dbm=-118, storage_available_mb=3)

    assert log.cause == "network"
    assert [each.cause for each in evidence_of(log)] == ["network", "device", "backend"]


def test_a_server_log_explains_a_phones_whichever_came_first(application, other_application):
    add_log(application, correlation_id="early")
    add_phone_logs(
        application, [phone_record(correlation_id=each) for each in ("early", "late", "theirs", "")]
    )
    for owner, correlation_id in ((application, "late"), (other_application, "theirs"), (application, "")):
        add_log(owner, correlation_id=correlation_id)
    explain_mobile_logs()

    causes = dict(MobileLog.objects.values_list("correlation_id", "cause"))
    assert causes == {"early": "backend", "late": "backend", "theirs": "app", "": "app"}
    assert rolled_up("screen", "cause") == {"backend": 2, "app": 2}


def test_a_server_log_that_commits_while_the_phones_is_being_written_still_explains_it(
    transactional_db, application
):
    def server_side():
        try:
            add_log(application, correlation_id="c")
            explain_mobile_logs()
        finally:
            connection.close()

    def someone_waits():
        with connection.cursor() as cursor:
            cursor.execute("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
            return cursor.fetchone()[0]

    add_log(application)
    with ThreadPoolExecutor(1) as thread, transaction.atomic():
        assert add_phone_log(application, correlation_id="c").cause == "app"
        server = thread.submit(server_side)
        eventually(lambda: server.done() or someone_waits())
    server.result()

    assert MobileLog.objects.get().cause == "backend"


def test_totals_count_each_log_once_and_never_fall(application):
    add_phone_log(application, is_internet_reachable=False)
    add_phone_log(application, correlation_id="soon")
    add_phone_log(application, correlation_id="too late", received_at=timezone.now() - DAY)
    count_unexplained()
    assert totals() == {"network": 1, "app": 1}

    add_log(application, correlation_id="soon")
    add_log(application, correlation_id="too late")
    explain_mobile_logs()
    expire(timezone.now())

    assert totals() == {"network": 1, "app": 1, "backend": 1}
    assert not MobileLog.objects.exists()
    assert not FacetRollup.objects.exists()


def test_invented_values_spoil_only_one_day_of_the_roll_ups(application, monkeypatch):
    monkeypatch.setattr(rollups, "VALUES_PER_DAY", 2)
    yesterday = timezone.now() - DAY
    for screens in ("abc", "bde"):
        add_phone_logs(application, [phone_record(screen=each) for each in screens], received_at=yesterday)
    add_phone_log(application, screen="e")
    assert rolled_up("screen", "value") == {"a": 1, "b": 2, "(other)": 3, "e": 1}

    expire(yesterday + DAY / 2)

    assert rolled_up("screen", "value") == {"e": 1}


def test_erasure_blanks_the_users_logs_and_keeps_the_rest(application, actor):
    for correlation_id in ("hers", ""):
        add_log(application, user_id="юзер_1", correlation_id=correlation_id)
    for fields in ({"correlation_id": "hers"}, {"user": "юзер_1"}, {"correlation_id": "", "user": "юзер_12"}):
        add_phone_log(application, system_message="text", **fields)

    erase_user(actor, "юзер_1")

    assert list(MobileLog.objects.order_by("id").values_list("system_message", flat=True)) == ["", "", "text"]


@pytest.mark.parametrize("phone_first", [True, False])
def test_a_uuid_joins_in_either_letter_case_and_no_other_id_does(application, actor, api, phone_first):
    uuid = str(uuid4())
    steps = [
        lambda: [add_phone_log(application, correlation_id=each.upper()) for each in (uuid, "abc")],
        lambda: [add_log(application, correlation_id=each, user_id="usr_9") for each in (uuid, "abc")],
    ]
    for step in steps if phone_first else reversed(steps):
        step()
    explain_mobile_logs()

    assert dict(MobileLog.objects.values_list("correlation_id", "cause")) == {
        uuid.upper(): "backend",
        "ABC": "app",
    }
    for typed in (uuid, uuid.upper()):
        assert {each.kind for each in timeline_of(actor, correlation_id=typed).events} == {"client", "server"}
        assert len(matching_ids(application, {"correlation_id": typed})) == 1
        assert len(api().get("/api/v1/mobile-logs", {"correlation_id": typed}).json()["results"]) == 1
    erase_user(actor, "usr_9")
    assert set(MobileLog.objects.values_list("correlation_id", flat=True)) == {"", "ABC"}


def test_an_upgrade_corrects_stored_causes_and_their_roll_ups(application, monkeypatch):
    def every_rollup():
        return set(FacetRollup.objects.exclude(logs=0).values_list())

    monkeypatch.setattr(rollups, "VALUES_PER_DAY", 1)
    uuid = add_log(application).correlation_id
    fields = [
        {"http_status": 502},
        {"error_code": "702", "screen": "b"},
        {"correlation_id": uuid.upper()},
        {},
    ]
    logs = add_phone_logs(application, [phone_record(**each) for each in fields])
    right = every_rollup()
    rollups.roll_up(removed=logs)
    for log, cause in zip(logs, ["network", "device", "app", "app"], strict=True):
        log.cause, log.server_failed = cause, False
        log.save()
    rollups.roll_up(added=logs)

    with connection.cursor() as cursor:
        cursor.execute(import_module("errors.mobile.migrations.0003_answered_phones").BLAME_THE_BACKEND)

    assert [log.cause for log in MobileLog.objects.order_by("id")] == ["backend"] * 3 + ["app"]
    assert every_rollup() == right
