import random
from datetime import timedelta

import pytest
import redis
from django.db import connection
from django.utils import timezone
from django.utils.module_loading import autodiscover_modules

from errors.base.access.models import RateWindow
from errors.base.access.throttle import spend
from errors.base.scheduling import tasks
from errors.base.scheduling.health import background_health
from errors.base.scheduling.models import Heartbeat, Schedule
from errors.base.scheduling.queues import Queue, open_queues
from errors.base.scheduling.scheduler import RESEND_SECONDS, Scheduler
from errors.base.scheduling.tasks import JOBS, PeriodicJob, run_periodic
from errors.ingest.sources.models import Inbox, Upload
from errors.privacy.models import Erasure
from replay.worker_leases import wake_sender
from tests.support.waiting import eventually

autodiscover_modules("tasks")


@pytest.mark.parametrize("processes", [3, 4, 16])
def test_whatever_the_order_upkeep_leaves_two_processes_and_replay_keeps_one(processes):
    chance, running, most_upkeep = random.Random(1), [], 0
    for _ in range(5000):
        if len(running) == processes or (running and chance.random() < 0.2):
            running.pop(chance.randrange(len(running)))
        elif others := sorted(open_queues(running, processes=processes) - {Queue.REPLAY}):
            running.append(others[-1] if chance.random() < 0.9 else others[0])
        else:
            running.append(Queue.REPLAY)
        most_upkeep = max(most_upkeep, running.count(Queue.UPKEEP))
        assert len(running) - running.count(Queue.REPLAY) < processes
    assert most_upkeep == processes - 2


def test_replay_and_alerts_go_on_while_every_upkeep_job_hangs(roles):
    Scheduler().tick(0)
    # Each is read by one upkeep job.
    held = [model._meta.db_table for model in (RateWindow, Erasure, Inbox, Upload)]
    blocker = connection.copy()
    blocker.set_autocommit(False)
    try:
        blocker.cursor().execute(f"LOCK TABLE {', '.join(held)}")
        roles.start("scheduler")
        roles.start("worker")
        eventually(lambda: _blocked() >= 2)
        since = timezone.now()
        for name in ("replay.tasks.sweep", "errors.reporting.alerts.tasks.send_alerts"):
            eventually(Schedule.objects.filter(name=name, finished_at__gt=since).exists)
        assert _blocked() == 2
    finally:
        blocker.close()
    eventually(lambda: not Schedule.objects.filter(finished_at=None).exists())


def _blocked():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


def test_wake_ups_do_not_pile_up_while_no_worker_runs(roles, services):
    scheduler = Scheduler()
    for turn in range(5):
        scheduler.tick(turn * 2 * RESEND_SECONDS)
        wake_sender()
    with redis.Redis.from_url(services.data.redis_url()) as client:
        assert sum(client.llen(queue) for queue in Queue) == len(JOBS) + 1
        client.flushall()
        wake_sender()
        assert client.llen(Queue.REPLAY) == 1


def test_a_run_that_outlasts_its_claim_renews_it(transactional_db, monkeypatch):
    def work():
        first = Schedule.objects.get().due_at
        eventually(lambda: Schedule.objects.get().due_at > first + timedelta(seconds=0.3))

    monkeypatch.setattr(tasks, "MIN_CLAIM", timedelta(seconds=0.3))
    monkeypatch.setitem(JOBS, "job", PeriodicJob(work, timedelta()))
    Schedule.objects.create(name="job", due_at=timezone.now())
    run_periodic("job")
    assert Schedule.objects.get().finished_at


def test_after_the_clock_is_set_back_jobs_are_due_and_windows_end(db, monkeypatch):
    ahead, woken = timezone.now() + timedelta(hours=3), []
    monkeypatch.setattr("errors.base.scheduling.scheduler.wake_job", woken.append)
    Schedule.objects.bulk_create(Schedule(name=name, due_at=ahead) for name in JOBS)
    Heartbeat.objects.create(role=Heartbeat.SCHEDULER, seen_at=ahead)
    RateWindow.objects.create(name="phones", used=5, ends_at=ahead)
    assert background_health().scheduler_stalled

    Scheduler().tick(0)

    assert set(woken) == set(JOBS)
    assert not background_health().scheduler_stalled
    assert [spend("phones", limit=1, per=timedelta(minutes=1)) for _ in range(2)] == [True, False]
