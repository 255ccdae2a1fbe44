from datetime import timedelta

from django.utils import timezone

from errors.base.scheduling.tasks import MIN_CLAIM
from errors.logs.models import ErrorLog, LogRecovery
from errors.privacy.erasing import erase_user
from replay import retention
from replay.jobs.control import start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Attempt, Item, Job, KeptRequest, Operation
from replay.operations.decisions import dismiss, undismiss
from replay.overview import overview
from replay.targets import time_limits
from replay.targets.time_limits import check_lease_chain
from replay.transactions.consistency import check_consistency
from replay.worker_leases import HOLD_SECONDS, SENDER
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, counts, operation_of, replay, send_all, start
from tests.support.target import Reply


def expire_everything():
    until = timezone.now() + timedelta(seconds=1)
    while retention.hold(until - timedelta(days=1), until):
        pass
    ErrorLog.objects.all().delete()
    while retention.expire(until):
        pass


def test_an_unrecovered_request_outlives_its_log_and_the_rest_goes(actor, application, service):
    add_target(actor, service.url)
    replay(actor, [add_log(application)])
    dismiss(actor, [operation_of(add_log(application)).pk], "noise")
    kept = operation_of(add_log(application, raw_payload=b'{"password": "hunter2-x", "n": 1.10}'))

    expire_everything()

    assert (list(Operation.objects.all()), Job.objects.count(), Attempt.objects.count()) == ([kept], 0, 0)
    assert overview(application).held == LogRecovery.objects.count() == 1
    dismiss(actor, [kept.pk], "by mistake")
    undismiss(actor, [kept.pk], "sorry")
    start_job(actor, preview_job(actor, Selection(operations={"state": "held"})).pk)
    send_all()
    assert service.requests[-1].body == b'{"password": "hunter2-x", "n": 1.10}'
    assert overview(application).held == 0


def test_erasure_reaches_held_requests_answers_notes_and_waiting_jobs(actor, application, service):
    add_target(actor, service.url)
    service.queue(Reply(422, {"who": "usr_gone"}))
    held = add_log(application, user_id="usr_gone")
    replay(actor, [held])
    expire_everything()
    add_log(application, user_id="usr_gone")
    other = add_log(application, user_id="usr_stays")
    dismiss(actor, [operation_of(other).pk], "Same as usr_gone")
    job = start_job(actor, preview_job(actor, Selection(filter={"user_id": "usr_gone"})).pk)

    erase_user(actor, "usr_gone")
    send_all()

    assert (counts(job), len(service.requests), KeptRequest.objects.count()) == ({"skipped": 1}, 1, 0)
    assert "usr_gone" not in str([*Operation.objects.values(), *Attempt.objects.values(), Selection.of(job)])


def test_the_consistency_check_notices_each_kind_of_wrong_record(actor, application, service):
    add_target(actor, service.url)
    replay(actor, add_failures(application, 3))
    missing, twice, _ = Attempt.objects.all()
    missing.delete()
    twice.pk = None
    twice.save()
    Operation.objects.filter(pk=missing.operation_id).update(state="pending")
    start(actor, [add_log(application)])
    Item.objects.filter(reserved=True).update(
        state="sending", lease_until=timezone.now() - timedelta(hours=1)
    )

    check_consistency(application)

    assert {finding.check: finding.total for finding in overview(application).findings} == {
        "missing_attempt": 2,
        "delivered_twice": 1,
        "unreserved": 1,
        "overdue": 1,
        "wrong_counts": 1,
    }


def test_the_lease_follows_the_worst_case_and_the_chain_is_checked(settings, monkeypatch):
    assert check_lease_chain() == []
    before = time_limits.lease(15)
    monkeypatch.setattr(time_limits, "RECORD_SECONDS", time_limits.RECORD_SECONDS + 10)
    assert time_limits.lease(15) - before == timedelta(seconds=20)

    settings.CELERY_TASK_SOFT_TIME_LIMIT = 300
    [error] = check_lease_chain()
    assert "soft time limit" in error.msg


def test_a_dead_workers_claims_and_lease_are_free_within_twice_the_timeout_and_twenty_seconds():
    # The sweep itself may have died with the worker.
    noticing = MIN_CLAIM + timedelta(seconds=1)
    for timeout in (0.05, 15, 120):
        waiting = max(time_limits.lease(timeout), timedelta(seconds=HOLD_SECONDS[SENDER]))
        assert waiting + noticing < timedelta(seconds=2 * timeout + 20)
