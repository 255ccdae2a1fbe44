"""Real workers, and two targets that keep a ledger: one deduplicates and one does not."""

import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from replay.jobs.control import start_job
from replay.models import Attempt, Item, Job, Operation
from replay.transactions.consistency import check_consistency
from replay.worker_leases import wake_sender
from tests.support.replaying import add_failures, add_target, preview
from tests.support.target import LedgerTarget, Reply
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

COUNT, CONCURRENCY, HOLD_FROM = 40, 4, 14


class Rig:
    """Both targets stop answering in the middle of the job, with every slot in flight, until `go_on`."""

    def __init__(self, actor, plain, deduplicating, timeout):
        self.actor, self.plain, self.deduplicating = actor, plain, deduplicating
        self.gate, self.logs = threading.Event(), []
        for name, service in (("plain", plain), ("deduplicating", deduplicating)):
            service.script = lambda received: Reply(
                until=self.gate if received.json()["n"] >= HOLD_FROM else None
            )
            settings = {
                "idempotent": service.deduplicate,
                "concurrency": CONCURRENCY,
                "timeout_seconds": timeout,
            }
            add_target(actor, service.url, name, **settings)
            self.logs.append(add_failures(actor.application, COUNT, users=name, service_name=name))

    def start(self):
        for logs in self.logs:
            start_job(self.actor, preview(self.actor, logs).pk)
        self.wait_until_held()

    def wait_until_held(self):
        for service in (self.plain, self.deduplicating):
            service.wait_for(HOLD_FROM + CONCURRENCY)

    def go_on(self):
        self.gate.set()

    def check(self, *, in_doubt_at_most):
        eventually(lambda: not Job.objects.exclude(state="finished").exists(), seconds=90)
        seen = Counter(each.body for each in self.plain.requests)
        assert set(seen.values()) == {1}
        assert sorted(each.json()["n"] for each in self.deduplicating.applied) == list(range(COUNT))
        states = Counter(Operation.objects.values_list("service_name", "state"))
        assert states["deduplicating", "delivered"] == COUNT
        assert states["plain", "delivered"] + states["plain", "in_doubt"] == COUNT
        assert states["plain", "delivered"] <= len(seen)
        assert states["plain", "in_doubt"] <= in_doubt_at_most
        assert not Item.objects.filter(reserved=True).exists()
        assert check_consistency(self.actor.application) == []


@pytest.fixture
def rig(roles, actor):
    with LedgerTarget() as plain, LedgerTarget(deduplicate=True) as deduplicating:
        roles.start("scheduler")
        yield lambda timeout: Rig(actor, plain, deduplicating, timeout)


def test_a_worker_is_killed_mid_send(roles, rig):
    worker, rig = roles.start("worker"), rig(timeout=2)
    rig.start()

    worker.start()  # Kills it first.
    rig.go_on()

    rig.check(in_doubt_at_most=CONCURRENCY)
    assert Attempt.objects.filter(outcome="lost").exists()


def test_a_worker_is_frozen_past_its_lease_and_its_late_results_count(roles, rig):
    frozen, rig = roles.start("worker"), rig(timeout=2)
    rig.start()

    os.killpg(frozen.pid, signal.SIGSTOP)
    rig.go_on()
    roles.start("worker")
    rig.check(in_doubt_at_most=CONCURRENCY)
    lost = list(Attempt.objects.filter(outcome="lost").values_list("id", flat=True))
    os.killpg(frozen.pid, signal.SIGCONT)

    eventually(lambda: not Attempt.objects.filter(outcome="lost").exists())
    assert set(Attempt.objects.filter(id__in=lost).values_list("late", "outcome")) == {(True, "delivered")}
    rig.check(in_doubt_at_most=0)


def test_postgresql_is_restarted_while_a_worker_holds_results(roles, rig, services):
    roles.start("worker")
    rig = rig(timeout=60)
    rig.start()

    services.postgres.stop()
    rig.go_on()
    eventually(lambda: not rig.plain.in_flight)
    services.revive()

    rig.check(in_doubt_at_most=0)


def test_redis_fails_tasks_repeat_jobs_overlap_and_a_worker_is_asked_to_stop(roles, rig, services, actor):
    rig = rig(timeout=60)
    previews = [preview(actor, [*rig.logs[0], *rig.logs[1]]) for _ in range(2)]

    def start_as_another_admin(job):
        try:
            start_job(actor, job.pk, trial=0)
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as admins:
        list(admins.map(start_as_another_admin, previews))
    services.flush_redis()
    first = roles.start("worker")
    rig.wait_until_held()
    roles.start("worker")
    for _ in range(5):
        wake_sender()
    services.redis.kill()
    services.revive()
    first.ask_to_stop()
    rig.go_on()

    rig.check(in_doubt_at_most=0)
    eventually(lambda: not first.alive)
    assert Attempt.objects.count() == 2 * COUNT
    assert rig.plain.peak_concurrency == rig.deduplicating.peak_concurrency == CONCURRENCY
