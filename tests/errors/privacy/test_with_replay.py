"""Retention and erasure, where they meet replay."""

from datetime import timedelta

import pytest
from django.utils import timezone

from errors.logs.models import ErrorLog
from errors.privacy.erasing import continue_erasure, erase_user, preview_erasure
from errors.privacy.expiry import apply_retention
from replay.jobs.control import start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.operations.decisions import dismiss
from replay.overview import overview
from tests.errors.privacy.dumps import tables_with
from tests.errors.privacy.workers import read_feeds
from tests.support.logs import add_log
from tests.support.replaying import add_target, operation_of, replay, send_all, start
from tests.support.target import LedgerTarget, Reply

pytestmark = pytest.mark.django_db(transaction=True)

USER = "zarathustra"
BODY = b'{"password": "private", "price": 1.10}'


def expired_log(application, **fields):
    then = timezone.now() - timedelta(days=200)
    return add_log(application, received_at=then, timestamp=then, raw_payload=BODY, **fields)


def expire():
    read_feeds()
    while apply_retention():
        pass


def test_an_unrecovered_request_outlives_its_log_and_is_replayed_exactly(actor):
    owed = operation_of(expired_log(actor.application, user_id="owed"))
    dismiss(actor, [operation_of(expired_log(actor.application, user_id="dismissed")).pk], "Not needed")

    expire()

    figures = overview(actor.application)
    assert not ErrorLog.objects.exists()
    assert (figures.held, figures.unrecovered) == (1, 1)
    with LedgerTarget() as target:
        add_target(actor, target.url)
        start_job(actor, preview_job(actor, Selection(operation_ids=[owed.pk]), wait_seconds=60).pk)
        send_all()
    assert [request.body for request in target.requests] == [BODY]


def test_erasure_reaches_held_requests_answers_notes_and_jobs(actor):
    application = actor.application
    theirs = {"user_id": USER, "endpoint": f"/api/v1/people/{USER}/fridge"}
    expired_log(application, **theirs)
    expire()
    rejected, waiting, dismissed = (
        add_log(application, raw_payload={"private": n}, **theirs) for n in range(3)
    )
    with LedgerTarget() as target:
        target.script = lambda request: Reply(422, {"detail": f"private trouble of {USER}"})
        add_target(actor, target.url)
        replay(actor, [rejected])
        dismiss(actor, [operation_of(dismissed).pk], f"{USER} asked")
        preview_job(actor, Selection(filter={"user_id": USER}), wait_seconds=60)
        start(actor, [waiting])
        assert preview_erasure(actor, USER).unrecovered == 3

        erase_user(actor, USER)
        send_all()

    assert len(target.requests) == 1
    assert tables_with(USER) == tables_with("private") == set()
    assert overview(application).held == 0


def test_a_log_that_a_replay_caused_goes_with_its_user_although_it_names_none(actor):
    log = add_log(actor.application, user_id=USER, raw_payload=BODY)
    with LedgerTarget() as target:
        add_target(actor, target.url)
        replay(actor, [log])
    [sent] = target.requests
    add_log(actor.application, user_id="", raw_payload=BODY, replay_id=sent.headers["x-replay-id"])
    anonymous = add_log(actor.application, user_id="")
    read_feeds()

    assert preview_erasure(actor, USER).logs == 2
    assert continue_erasure(erase_user(actor, USER), seconds=60).logs == 2

    assert tables_with("private") == set()
    assert ErrorLog.objects.get(pk=anonymous.pk).message
