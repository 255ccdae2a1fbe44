from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.db.models import Sum
from django.utils import timezone

from errors.mobile import rollups
from errors.mobile.causes import evidence_of
from errors.mobile.models import CauseTotal, FacetRollup, MobileLog
from errors.mobile.retention import expire
from errors.mobile.tasks import count_unexplained, explain_mobile_logs
from errors.privacy.erasing import erase_user
from tests.support.logs import add_log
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
