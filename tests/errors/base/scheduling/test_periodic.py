from datetime import timedelta

import pytest
from django.utils import timezone

from errors.base.scheduling.health import background_health
from errors.base.scheduling.models import Heartbeat, Schedule
from errors.base.scheduling.scheduler import Scheduler
from errors.base.scheduling.tasks import JOBS, PeriodicJob, run_periodic
from errors.logs.partitions import partition_days
from tests.support.waiting import eventually


@pytest.fixture
def job(db, monkeypatch):
    def declare(work):
        monkeypatch.setitem(JOBS, "job", PeriodicJob(work, timedelta(hours=1)))
        Schedule.objects.create(name="job", due_at=timezone.now() - timedelta(minutes=5))

    return declare


def test_a_repeated_message_runs_a_job_once_unless_it_has_more_to_do(job):
    more = [True, False, False]
    job(lambda: more.pop(0))
    for _ in range(4):
        run_periodic("job")
    assert more == [False]


def test_a_failed_run_is_visible_and_due_again_within_minutes(job):
    job(lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run_periodic("job")
    assert background_health().failing_jobs == ["job"]
    assert Schedule.objects.get().due_at <= timezone.now() + timedelta(minutes=5)


def test_a_job_whose_interval_was_shortened_does_not_wait_out_the_old_one(job, monkeypatch):
    woken = []
    monkeypatch.setattr("errors.base.scheduling.scheduler.wake_job", woken.append)
    job(lambda: None)
    run_periodic("job")
    Scheduler().tick(0)
    assert "job" not in woken

    monkeypatch.setitem(JOBS, "job", PeriodicJob(lambda: None, timedelta(seconds=2)))
    Scheduler().tick(0)
    assert "job" in woken


def test_a_stalled_scheduler_is_told_from_a_stalled_worker(job):
    job(lambda: None)
    assert (background_health().scheduler_stalled, background_health().worker_stalled) == (True, False)
    Heartbeat.objects.create(role=Heartbeat.SCHEDULER, seen_at=timezone.now())
    assert (background_health().scheduler_stalled, background_health().worker_stalled) == (False, True)


def test_every_job_runs_although_redis_lost_the_first_wake_ups(roles, services):
    roles.start("scheduler")
    roles.start("scheduler")
    eventually(Schedule.objects.exists)
    services.flush_redis()
    roles.start("worker")

    eventually(lambda: not Schedule.objects.filter(finished_at=None).exists())
    assert timezone.now().date() + timedelta(days=2) in partition_days()
