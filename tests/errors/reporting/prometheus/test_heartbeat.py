from datetime import timedelta

import pytest
from django.utils import timezone

from errors.base.scheduling.models import Heartbeat, Schedule
from errors.reporting.prometheus.tasks import HeartbeatRefusedError, heartbeat
from tests.support.target import LedgerTarget, Reply


@pytest.fixture
def monitor(settings):
    with LedgerTarget() as server:
        settings.HEARTBEAT_URL = f"{server.url}/ping/secret?up=1"
        yield server


def test_a_worker_sends_the_heartbeat_when_the_scheduler_wakes_it(roles, monitor, settings):
    roles.start("worker", ERRATA_HEARTBEAT_URL=settings.HEARTBEAT_URL)
    roles.start("scheduler")
    [beat] = monitor.wait_for(1)
    assert (beat.method, beat.target) == ("GET", "/ping/secret?up=1")


def test_it_stops_while_another_queue_stands_still(db, monitor):
    Heartbeat.objects.create(role=Heartbeat.SCHEDULER, seen_at=timezone.now())
    heartbeat()
    Schedule.objects.create(name="indexing", due_at=timezone.now() - timedelta(minutes=2))
    heartbeat()
    assert len(monitor.requests) == 1


def test_a_refusal_fails_the_job_without_quoting_the_address(db, monitor):
    monitor.queue(Reply(404))
    with pytest.raises(HeartbeatRefusedError, match=r"^ERRATA_HEARTBEAT_URL answered 404\.$"):
        heartbeat()
