import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.utils import timezone

from errors.base.scheduling.models import Heartbeat, Schedule
from errors.console.groups.actions import mute, resolve
from errors.console.groups.summaries import short_id
from errors.ingest.batches import ingest
from errors.logs.models import Source
from errors.mobile.kinds import MOBILE_LOG
from errors.reporting.alerts import machine
from errors.reporting.alerts.models import Alert
from errors.reporting.alerts.rules import add_threshold
from errors.reporting.alerts.tasks import watch_workers
from errors.reporting.metrics.models import Metric
from tests.support.logs import add_log, add_logs, record


def burst(application, count, **options):
    add_logs(application, [record() for _ in range(count)], **options)


@pytest.fixture
def old_group(application, work):
    """Fails about once an hour."""
    records = [record(timestamp=timezone.now() - timedelta(hours=hours)) for hours in range(1, 30)]
    group_id = add_logs(application, records)[0].group_id
    work()
    return group_id


def test_a_new_group_is_told_once_with_a_link_and_no_private_text(application, slack, work, later):
    channel = slack()
    log = add_log(
        application,
        message="Иванов lost it",
        user_id="alice",
        endpoint="/users/alice",
        raw_payload=["гречка"],
    )
    work()
    later(minutes=30)
    add_log(application, message="Иванов lost it", user_id="alice", endpoint="/users/alice")
    work()

    assert channel.heard() == [
        f"Errata · {application.name}\n\n"
        "🔴 New group: ERR-702 · food_fastapi · asyncpg.exceptions.DataError\n"
        f"{short_id(log.group_id)} · production · users: 1 · operations: 1\n"
        f"http://127.0.0.1:8000/admin/groups/{log.group_id}/"
    ]


def test_a_regression_is_told_and_a_second_one_waits_for_the_cool_down(actor, old_group, slack, work, later):
    channel = slack()
    for _ in range(2):
        resolve(actor, [old_group])
        later(minutes=2)
        add_log(actor.application)
        work()
    [first] = channel.heard()
    later(minutes=15)
    work()

    assert "Regression: ERR-702" in first
    assert channel.heard() == [first, first]


def test_a_spike_is_told_and_then_its_end(application, old_group, slack, work, later):
    channel = slack()
    burst(application, 29)
    work()
    assert channel.heard() == []
    burst(application, 11)
    work()
    for minutes in (12, 2):
        later(minutes=minutes)
        work()

    began, ended = channel.heard()
    assert "Logs in 10 min: 40, usually 0.2." in began
    assert "✅ Over: Spike (ERR-702" in ended


def test_a_group_that_always_fails_this_often_is_no_spike(application, slack, work):
    now = timezone.now()
    add_logs(application, [record(timestamp=now - timedelta(seconds=10 * step)) for step in range(400)])

    work()

    assert not Alert.objects.filter(kind="spike").exists()


def test_imported_history_alerts_nobody(application, old_group, slack, work):
    channel = slack()
    burst(application, 50, source=Source.FILE)
    add_logs(application, [record(error_code="ERR-801")], source=Source.FILE)

    work()

    assert channel.heard() == []


def test_a_muted_group_alerts_nobody(actor, old_group, slack, work, later):
    channel = slack()
    resolve(actor, [old_group])
    mute(actor, [old_group], timezone.now() + timedelta(days=1))
    later(minutes=1)
    burst(actor.application, 50)

    work()

    assert channel.heard() == []


@pytest.mark.parametrize(
    ("phone", "messages"),
    [
        ({"network_state": {"is_internet_reachable": False}}, 0),
        ({"device_telemetry": {"storage_available_mb": 0}}, 0),
        ({"device_telemetry": {"storage_available_mb": 9000}}, 1),
        ({"client_application": {"environment": "staging"}}, 0),
    ],
)
def test_only_the_apps_own_failures_alert(application, slack, work, later, phone, messages):
    channel = slack(kinds=["mobile_spike"])
    add_log(application)
    logs = [{"correlation_id": f"c{n}", "error_details": {"action": "save"}, **phone} for n in range(50)]
    assert ingest(application, [json.dumps(log).encode() for log in logs], kind=MOBILE_LOG).accepted == 50
    later(minutes=3)

    work()

    assert len(channel.heard()) == messages


def test_a_metric_past_its_threshold_is_told_and_recovers(actor, slack, work, later):
    channel = slack(kinds=["metric"])
    Metric.objects.create(
        application=actor.application, slug="all", name="All", kind="count", all_failures=True
    )
    add_threshold(actor, metric="all", value=2, window_minutes=5)
    for count, minutes in ((2, 0), (1, 7), (0, 2), (0, 0)):
        burst(actor.application, count)
        work()
        later(minutes=minutes)

    began, ended = channel.heard()
    assert "All is 3 (failures) over 5 min; the threshold is 2." in began
    assert "Over: Metric past its threshold (All)" in ended


def test_a_filling_disk_is_told_again_at_each_mark(slack, work, later, monkeypatch):
    channel = slack()
    monkeypatch.setattr(machine, "DISK_LEVELS", (0.85, 0.92))
    for used in (50, 86, 88, 95):
        usage = SimpleNamespace(used=used * machine.GB, free=(100 - used) * machine.GB)
        monkeypatch.setattr(machine.shutil, "disk_usage", lambda path, usage=usage: usage)
        work()
        later(minutes=20)

    first, second = channel.heard()
    assert "86% used, 14 GB left." in first
    assert "95% used" in second


def test_the_scheduler_itself_tells_of_stalled_workers(slack, later):
    channel = slack()
    Schedule.objects.create(name="any", due_at=timezone.now() - timedelta(minutes=3))
    Heartbeat.objects.create(role=Heartbeat.SCHEDULER, seen_at=timezone.now())
    watch_workers()
    assert channel.heard() == []
    later(seconds=40)

    watch_workers()

    [message] = channel.heard()
    assert "Workers stalled: Due work has waited for 3 min." in message


def test_background_work_that_keeps_failing_is_told(slack, work, later):
    channel = slack()
    now = timezone.now()
    Schedule.objects.create(name="errors.reporting.loki.tasks.forward_to_loki", due_at=now, failed_at=now)
    work()
    assert channel.heard() == []
    later(minutes=11)

    work()

    assert "Background work failing: forward_to_loki" in channel.heard()[0]
