import threading
from datetime import timedelta
from itertools import chain, repeat

import pytest
from django.db import IntegrityError, transaction
from django.utils import timezone

from errors.base.core.problems import Conflict
from replay.delivery.turns import take_turn
from replay.jobs import preparing, reserving, selections
from replay.jobs.control import cancel_job, pause_job, resume_job, start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Item, Job, Operation
from replay.operations.rules import Rules
from replay.retention import expire_previews
from replay.targets.changes import change_target
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, counts, preview, replay, send_all, start
from tests.support.target import LedgerTarget, Reply


def test_the_preview_says_what_it_skips_and_holds_only_what_it_saw(actor, application, service):
    add_target(actor, service.url, idempotent=True)
    replay(actor, [add_log(application)])
    for fields in (
        {},
        {"idempotency_key": "k"},
        {"service_name": "x"},
        {"raw_payload": None},
        {"endpoint": "/auth/login"},
    ):
        add_log(application, **fields)

    job = preview_job(actor, Selection(filter={}), wait_seconds=60)
    add_log(application)
    start_job(actor, job.pk)
    send_all()

    assert job.summary["skipped"] == {"delivered": 1, "no_target": 1, "no_payload": 1, "route": 1}
    assert (job.summary["to_send"], job.summary["may_have_been_repeated"]) == (2, 1)
    assert len(service.requests) == 3


def test_a_large_set_is_prepared_reserved_and_released_in_batches(actor, application, service, monkeypatch):
    for module in (preparing, reserving, selections):
        monkeypatch.setattr(module, "BATCH", 4)
    monkeypatch.setattr("replay.jobs.control.INLINE_SECONDS", 0)
    add_target(actor, service.url)
    add_failures(application, 18)
    job = preview_job(actor, Selection(filter={}), wait_seconds=0)
    assert job.state == "preparing"
    with pytest.raises(Conflict):
        start_job(actor, job.pk)

    for interrupted_after in range(30):
        answers = chain([False] * interrupted_after, repeat(True))
        preparing.prepare_waiting(stopping=answers.__next__)
    assert (counts(job), job.state, job.logs) == ({"pending": 18}, "preview", 18)

    start_job(actor, job.pk)
    reserving.tend_jobs()
    assert Operation.objects.filter(state="pending").count() == 8
    cancel_job(actor, job.pk)
    while reserving.tend_jobs():
        pass
    assert (counts(job), Operation.objects.filter(state="open").count()) == ({"cancelled": 18}, 18)


def test_an_operation_is_in_one_live_job_and_a_stale_preview_does_not_send_it_again(
    actor, application, service
):
    add_target(actor, service.url)
    service.script = lambda received: Reply(422)
    logs = add_failures(application, 3)
    first, second, third = (preview(actor, logs) for _ in range(3))

    start_job(actor, first.pk)
    with pytest.raises(IntegrityError), transaction.atomic():
        Item.objects.filter(job=second).update(reserved=True)
    start_job(actor, second.pk)
    send_all()
    start_job(actor, third.pk)

    assert len(service.requests) == 3
    assert [
        set(Item.objects.filter(job=job).values_list("reason", flat=True)) for job in (second, third)
    ] == [{"in_another_job"}, {"sent_since"}]


def test_a_failed_trial_pauses_after_ten_and_a_person_may_go_on(actor, application, service):
    add_target(actor, service.url, concurrency=32)
    service.script = lambda received: Reply(422 if received.json()["n"] < 5 else 200)

    job = replay(actor, add_failures(application, 40))
    assert (job.state, job.pause, len(service.requests)) == ("paused", "trial", 10)
    resume_job(actor, job.pk)
    send_all()

    assert counts(job) == {"delivered": 35, "rejected": 5}


@pytest.mark.parametrize(("status", "pause", "most"), [(401, "unauthorized", 4), (500, "failing", 24)])
def test_a_job_pauses_itself_when_the_target_stops_working(actor, application, service, status, pause, most):
    add_target(actor, service.url, concurrency=4, max_attempts=1)
    service.script = lambda received: Reply(status)

    job = replay(actor, add_failures(application, 60), trial=0)

    assert (job.state, job.pause) == ("paused", pause)
    assert len(service.requests) <= most
    assert counts(job)["pending"] == (60 if status == 401 else 60 - len(service.requests))


def test_a_limit_sends_the_oldest(actor, application, service):
    add_target(actor, service.url)
    job = replay(actor, add_failures(application, 6), limit=2)

    assert counts(job) == {"delivered": 2, "skipped": 4}
    assert sorted(each.json()["n"] for each in service.requests) == [0, 1]


def test_a_users_operations_go_in_order_across_jobs_and_hold_up_nobody_else(actor, application, service):
    add_target(actor, service.url)
    theirs = add_failures(application, 12, user_id="usr_busy")
    service.queue(Reply(429))
    service.script = lambda received: Reply(500 if received.json()["n"] == 3 else 200, delay=0.01)
    held = pause_job(actor, start(actor, theirs[::2]).pk)
    start(actor, theirs[1::2])
    other = start(actor, [add_log(application, user_id="usr_other", raw_payload={"n": 99})])

    send_all(until=lambda: counts(other) == {"delivered": 1})
    service.queue(Reply(429))
    resume_job(actor, held.pk)
    send_all()

    assert [each.json()["n"] for each in service.requests] == [99, 99, 0, *range(12)]
    assert service.peak_concurrency == 1


def test_rate_and_concurrency_hold_across_jobs_and_workers(actor, application, service):
    target = add_target(actor, service.url, rate_per_second=10, concurrency=25)
    logs = add_failures(application, 60)
    start(actor, logs[:30], trial=0)
    start(actor, logs[30:], trial=0)
    now = timezone.now()

    def claimed(tick):
        return len(
            take_turn(Rules(application), target.pk, [], now=now + timedelta(seconds=tick / 20)).claims
        )

    each_second = [sum(claimed(20 * second + tick) for tick in range(20)) for second in range(4)]

    assert each_second == [10, 10, 5, 0]


def test_a_hanging_target_holds_up_no_other_and_a_slow_send_only_its_own_slot(actor, application, service):
    release = threading.Event()
    service.script = lambda received: Reply(until=release if received.json()["n"] == 0 else None)
    with LedgerTarget(lambda received: Reply(until=release)) as slow:
        add_target(actor, slow.url, "slow", timeout_seconds=100)
        add_target(actor, service.url, concurrency=2, timeout_seconds=100)
        stuck = start(actor, add_failures(application, 30, service_name="slow"))
        moving = start(actor, add_failures(application, 30))

        def all_done():
            if counts(moving) == {"delivered": 29, "sending": 1} and not release.is_set():
                assert counts(stuck) == {"sending": 8, "pending": 22}
                release.set()
            return counts(stuck) == counts(moving) == {"delivered": 30}

        send_all(until=all_done)

    assert (slow.peak_concurrency, service.peak_concurrency) == (8, 2)


def test_a_job_waits_for_its_time(actor, application, service):
    target = add_target(actor, service.url)
    later = timezone.now() + timedelta(hours=1)
    start(actor, [add_log(application)], start_at=later)

    assert take_turn(Rules(application), target.pk, []).claims == []
    assert len(take_turn(Rules(application), target.pk, [], now=later).claims) == 1


def test_policy_is_read_again_at_the_time_of_sending(actor, application, service, publish):
    add_target(actor, service.url)
    job = start(actor, [add_log(application)])
    publish("ERR-702", replay_policy="never")
    send_all()

    assert (counts(job), service.requests) == ({"skipped": 1}, [])


def test_only_force_with_a_reason_delivers_twice(actor, application, service):
    add_target(actor, service.url)
    logs = [add_log(application)]
    replay(actor, logs)
    assert counts(replay(actor, logs)) == {"skipped": 1}

    start_job(actor, preview(actor, logs, force=True, reason="The service lost its data").pk)

    assert counts(replay(actor, logs)) == {"skipped": 1}
    assert len(service.requests) == 2


def test_a_preview_expires_after_a_day(actor, application, service):
    add_target(actor, service.url)
    job = preview(actor, [add_log(application)])
    Job.objects.update(created_at=timezone.now() - timedelta(hours=25))

    with pytest.raises(Conflict):
        start_job(actor, job.pk)
    while expire_previews():
        pass
    assert not Item.objects.exists()


def test_a_path_that_is_disallowed_after_the_preview_is_not_sent(actor, application, service):
    target = add_target(actor, service.url)
    job = start(actor, [add_log(application)])
    change_target(actor, target.pk, {"allowed_paths": ["/orders/*"]})
    send_all()

    assert (counts(job), Item.objects.get().reason, service.connections) == (
        {"rejected": 1},
        "path_not_allowed",
        0,
    )


def test_the_same_fix_in_a_second_job_is_not_applied_again(actor, application, service):
    add_target(actor, service.url)
    service.queue(Reply(422))
    logs = [add_log(application, raw_payload=b'{"items": [1]}')]

    for _ in range(2):
        start_job(actor, preview(actor, logs, patch=b'[{"op": "add", "path": "/items/-", "value": 2}]').pk)
        send_all()

    assert [each.json() for each in service.requests] == [{"items": [1, 2]}] * 2
    assert len({each.headers["Idempotency-Key"] for each in service.requests}) == 1
