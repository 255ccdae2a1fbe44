"""Several senders at once: how they divide the work, and that every limit holds across them."""

import random
import threading
from collections import Counter, defaultdict
from datetime import timedelta
from itertools import combinations, pairwise

import pytest
from django.utils import timezone

from replay.delivery import claiming, sender
from replay.delivery.sharing import MIN_RATE_SHARE, MIN_SHARE, needs_another_sender, shares_of
from replay.delivery.turns import take_turn
from replay.models import Attempt, Target, WorkerLease
from replay.operations.rules import Rules
from replay.transactions.consistency import check_consistency
from replay.worker_leases import (
    HOLD_SECONDS,
    SENDER,
    LeaseHolder,
    drop_old_leases,
    holders,
    take_sender_lease,
)
from tests.support.logs import add_logs, record
from tests.support.replaying import add_failures, add_target, counts, noting_senders, start
from tests.support.target import LedgerTarget, Reply
from tests.support.waiting import eventually

HEAVY = {"text": "x" * 2 * claiming.HEAVY_BYTES}


def test_every_target_is_served_in_full_and_shares_a_sender_only_when_there_are_too_few():
    chance = random.Random(1)
    for _ in range(300):
        targets = [
            Target(
                id=each, concurrency=chance.randint(1, 256), rate_per_second=chance.choice([None, 50, 450])
            )
            for each in chance.sample(range(1, 99), chance.randint(0, 6))
        ]
        senders = {f"sender {chance.random()}" for _ in range(chance.randint(1, 12))}

        shares = [shares_of(name, senders, chance.sample(targets, len(targets))) for name in senders]

        for target in targets:
            parts = [each[target] for each in shares if target in each]
            assert target.concurrency <= sum(parts) < target.concurrency + len(parts)
            assert min(parts) == max(parts) >= min(target.concurrency, MIN_SHARE)
            assert len(parts) <= {None: len(senders), 50: 1, 450: 4}[target.rate_per_second]
        loads = [len(each) for each in shares]
        assert max(loads) - min(loads) <= 1
        assert max(loads) <= 1 or len(targets) > len(senders)


@pytest.mark.parametrize(("processes", "senders"), [(3, 1), (4, 1), (9, 2)])
def test_a_worker_gives_one_process_in_four_to_sending(db, settings, processes, senders):
    settings.WORKER_PROCESSES = processes
    assert LeaseHolder(SENDER, "sender of another worker").hold()

    leases = [take_sender_lease() for _ in range(senders + 1)]

    assert [lease is not None for lease in leases] == [True] * senders + [False]
    leases[0].release()
    assert take_sender_lease().name == leases[0].name


def test_a_worker_without_room_passes_a_wake_up_on_until_its_passes_are_used(monkeypatch):
    passed = []
    monkeypatch.setattr(sender, "take_sender_lease", lambda: None)
    monkeypatch.setattr(sender, "wake_sender", passed.append)

    for passes in (2, 1, 0):
        sender.run_sender(stopping=bool, hand_over=pytest.fail, passes=passes)

    assert passed == [1, 0]


def test_the_leases_of_workers_long_gone_are_dropped(db):
    for name in ("sender gone", "sender here"):
        LeaseHolder(SENDER, name).hold()
    WorkerLease.objects.filter(name="sender gone").update(until=timezone.now() - timedelta(hours=2))

    drop_old_leases()

    assert list(WorkerLease.objects.values_list("name", flat=True)) == ["sender here"]


def test_a_sender_takes_over_the_share_of_one_that_has_ended(actor, application, service, monkeypatch):
    service.script = lambda received: Reply(hang=True)
    add_target(actor, service.url, concurrency=2 * MIN_SHARE, timeout_seconds=120)
    job = start(actor, add_failures(application, 3 * MIN_SHARE), trial=0)
    monkeypatch.setitem(HOLD_SECONDS, SENDER, 600)
    own, other = LeaseHolder(SENDER, "sender a"), LeaseHolder(SENDER, "sender b")
    own.hold()
    assert needs_another_sender()
    other.hold()
    assert not needs_another_sender()

    with sender.Sender(own.name) as sending:
        eventually(lambda: sending.step() or sending.in_flight)
        assert sending.in_flight == MIN_SHARE
        other.release()
        eventually(lambda: sending.step() or sending.in_flight > MIN_SHARE)

    assert counts(job) == {"sending": 2 * MIN_SHARE, "pending": MIN_SHARE}


def test_a_turn_reads_few_large_bodies_and_leaves_the_rest_to_the_next(actor, service, monkeypatch):
    monkeypatch.setattr(claiming, "MAX_TURN_BYTES", 3 * claiming.HEAVY_BYTES)
    target = add_target(actor, service.url)
    logs = add_failures(actor.application, 3, raw_payload=HEAVY)
    start(actor, logs, trial=0)

    first, second = (take_turn(Rules(actor.application), target.pk, []) for _ in range(2))

    assert [claim.attempt.log_id for claim in first.claims] == [log.pk for log in logs[:2]]
    assert (first.wait_seconds, len(second.claims)) == (0, 1)


def test_large_bodies_give_way_only_while_another_target_has_work(actor, application, service, monkeypatch):
    monkeypatch.setattr(sender, "REST", 1e6)
    with LedgerTarget() as heavy:
        add_target(actor, service.url, concurrency=1)
        add_target(actor, heavy.url, "photos", concurrency=1)
        photos = add_failures(application, 3, users="photo", service_name="photos", raw_payload=HEAVY)
        heavy_job, light_job = start(actor, photos), start(actor, add_failures(application, 10))

        with sender.Sender() as sending:
            eventually(lambda: sending.step() or counts(light_job) == {"delivered": 10})
            assert len(heavy.wait_for(1)) == 1
            eventually(lambda: sending.step() or counts(heavy_job) == {"delivered": 3})


@pytest.mark.slow
def test_three_workers_keep_the_rate_the_concurrency_and_each_users_order_and_send_once(
    roles, actor, service
):
    users, each_user, rate, concurrency = 120, 5, 3 * MIN_RATE_SHARE, 3 * MIN_SHARE
    count, began, gate = users * each_user, timezone.now() - timedelta(minutes=10), threading.Event()
    service.script = lambda received: Reply(until=gate, delay=0.02)
    add_target(actor, service.url, concurrency=concurrency, rate_per_second=rate, timeout_seconds=120)
    failures = [
        record(
            user_id=f"usr_{n // each_user}", raw_payload={"n": n}, timestamp=began + timedelta(milliseconds=n)
        )
        for n in range(count)
    ]
    with noting_senders() as senders_of:
        job = start(actor, add_logs(actor.application, failures), trial=0)
        roles.start("scheduler")
        for _ in range(3):
            roles.start("worker", ERRATA_WORKER_PROCESSES="3")
        eventually(lambda: len(holders(SENDER)) == 3 and service.in_flight >= concurrency, seconds=100)
        gate.set()
        eventually(lambda: counts(job) == {"delivered": count})
        assert len(set(senders_of(job))) > 1

    arrived = [each.json()["n"] for each in service.requests]
    assert Counter(arrived) == Counter(range(count))
    assert service.peak_concurrency == concurrency
    by_user = defaultdict(list)
    for each in service.requests:
        by_user[each.json()["n"] // each_user].append(each)
    for earlier, later in (pair for requests in by_user.values() for pair in pairwise(requests)):
        assert earlier.json()["n"] < later.json()["n"]
    attempts = list(Attempt.objects.order_by("id").select_related("operation"))
    for (first, one), (last, other) in combinations(enumerate(attempts), 2):
        allowed = (other.started_at - one.started_at + claiming.BURST).total_seconds() * rate
        assert last - first <= allowed + 1
        assert one.operation.user_id != other.operation.user_id or one.finished_at <= other.started_at
    assert check_consistency(actor.application) == []
