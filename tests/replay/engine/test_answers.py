"""Answers that end retrying, that prolong it, and that are slow to mask."""

import itertools
import threading
from datetime import timedelta

import pytest
from django.db.models import F

from errors.base.masking import Masker
from errors.privacy.erasing import erase_user
from replay.delivery.recording import MAX_FREE_CONFLICTS, Sent
from replay.delivery.sender import Sender
from replay.delivery.sweeping import expire_leases
from replay.delivery.turns import take_turn
from replay.jobs.control import resume_job
from replay.models import Attempt, Item, Pause
from replay.operations.rules import Rules
from replay.transport.outcomes import Outcome, Result
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, counts, replay, send_all, start
from tests.support.target import LedgerTarget, Reply
from tests.support.waiting import eventually

BUSY = Reply(409, headers={"Retry-After": "1"})
LARGE = {"token": "s3cr3t-t0ken-value", "photo": "x" * 100_000}


@pytest.mark.parametrize("status", [403, 404, 301])
def test_an_unbroken_run_of_rejections_pauses_the_job_until_it_is_resumed(
    actor, application, service, status
):
    add_target(actor, service.url, concurrency=1)
    service.script = lambda received: Reply(200 if received.json()["n"] < 30 else status)

    job = replay(actor, add_failures(application, 60))

    assert (job.pause, counts(job)) == (Pause.REJECTING, {"delivered": 30, "rejected": 20, "pending": 10})
    resume_job(actor, job.pk)
    send_all()
    assert counts(job) == {"delivered": 30, "rejected": 30}


def test_a_delivery_ends_a_run_of_rejections(actor, application, service):
    add_target(actor, service.url, concurrency=1)
    service.script = lambda received: Reply(422 if received.json()["n"] % 20 else 200)

    assert counts(replay(actor, add_failures(application, 45), trial=0)) == {"delivered": 3, "rejected": 42}


def test_deliveries_of_another_job_do_not_hide_a_run_of_rejections(actor, application, service):
    add_target(actor, service.url, concurrency=1)
    service.script = lambda received: Reply(404 if received.target == "/gone" else 200)
    good = start(actor, add_failures(application, 30))

    bad = replay(actor, add_failures(application, 30, users="other", endpoint="/gone"), trial=0)

    assert (counts(good), counts(bad)) == ({"delivered": 30}, {"rejected": 20, "pending": 10})


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Reply(500, {"error_code": "ERR-702"}, {"Errata-Applied": "maybe"}), "partly_applied"),
        (Reply(503, headers={"Errata-Applied": "maybe", "Retry-After": "1"}), "partly_applied"),
        (Reply(500, {"error_code": "ERR-702"}, {"Idempotent-Replayed": "true"}), "stored_answer"),
        (Reply(500, headers={"Idempotent-Replayed": "true"}), "stored_answer"),
    ],
)
def test_what_sending_again_cannot_mend_is_in_doubt_at_once(actor, application, service, reply, reason):
    add_target(actor, service.url, idempotent=True)
    service.queue(reply)

    job = replay(actor, [add_log(application)])

    assert (counts(job), Item.objects.get().reason, len(service.requests)) == ({"in_doubt": 1}, reason, 1)


def test_late_word_of_partial_work_stops_the_resend(actor, application, service):
    target = add_target(actor, service.url, idempotent=True)
    job, rules = start(actor, [add_log(application)]), Rules(application)
    [claim] = take_turn(rules, target.pk, []).claims
    later = Item.objects.get().lease_until + timedelta(seconds=1)
    expire_leases(now=later)
    partial = Result(outcome=Outcome.UNKNOWN, kind="http_500", status=500, partly_applied=True)

    turn = take_turn(rules, target.pk, [Sent(claim.attempt, partial)], now=later)

    assert (turn.claims, counts(job)) == ([], {"in_doubt": 1})


@pytest.mark.parametrize(
    ("answer", "reason", "sends"),
    [
        (lambda _: {"requestId": "req_8f14e45fceea167a"}, "stored_answer", 2),
        (lambda _: {"timestamp": "2026-04-14T10:00:47.326Z", "status": 500}, "stored_answer", 2),
        (lambda number: {"requestId": f"req_8f14e45fceea{number:04}"}, "http_500", 4),
        (lambda _: {"request_id": "the-original-trace"}, "http_500", 4),
        (lambda _: {"detail": "Account 3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6 is broken"}, "http_500", 4),
    ],
)
def test_a_stored_answer_is_known_by_its_own_id_or_time(actor, application, service, answer, reason, sends):
    add_target(actor, service.url, idempotent=True, max_attempts=4)
    numbers = itertools.count()
    service.script = lambda received: Reply(500, answer(next(numbers)))
    job = start(actor, [add_log(application, correlation_id="the-original-trace")])

    def ended():
        # Stands for the backoff, which is skipped.
        Attempt.objects.update(finished_at=F("finished_at") - timedelta(seconds=2))
        return counts(job) == {"in_doubt": 1}

    send_all(until=ended)

    assert (Item.objects.get().reason, len(service.requests)) == (reason, sends)


def test_requests_that_are_still_running_use_no_attempts_and_do_not_pause_the_job(actor, application):
    with LedgerTarget(deduplicate=True) as service:
        add_target(actor, service.url, idempotent=True, max_attempts=2)
        script = [*[BUSY] * 8, Reply(500), Reply()]
        service.script = lambda received: script[int(received.headers["X-Replay-Attempt"]) - 1]

        job = replay(actor, add_failures(application, 4))

    assert (counts(job), len(service.applied)) == ({"delivered": 4}, 4)


@pytest.mark.parametrize(("idempotent", "sends"), [(True, MAX_FREE_CONFLICTS + 2), (False, 1)])
def test_a_request_that_never_stops_running_ends_in_doubt(actor, application, service, idempotent, sends):
    add_target(actor, service.url, idempotent=idempotent, max_attempts=2)
    service.script = lambda received: BUSY

    job = replay(actor, [add_log(application)])

    assert (counts(job), len(service.requests)) == ({"in_doubt": 1}, sends)


@pytest.mark.parametrize("erased", [False, True])
def test_results_are_recorded_while_their_requests_are_still_being_scanned(
    actor, application, service, monkeypatch, erased
):
    add_target(actor, service.url)
    service.script = lambda received: Reply(body={"seen": f"Hello, {received.json()['token']}"})
    job = start(actor, [add_log(application, user_id="usr_7", raw_payload=LARGE)])
    scanned, secrets = threading.Event(), Masker.secrets
    monkeypatch.setattr(Masker, "secrets", lambda *given: scanned.wait(60) and secrets(*given))

    with Sender() as sender:
        eventually(lambda: sender.step() or counts(job) == {"delivered": 1})
        assert Attempt.objects.get().answer == ""
        if erased:
            erase_user(actor, "usr_7")
        scanned.set()
        eventually(lambda: sender.step() or not sender.is_busy)

    answer = Attempt.objects.get().answer
    assert (answer == "") if erased else ("Hello" in answer and LARGE["token"] not in answer)
