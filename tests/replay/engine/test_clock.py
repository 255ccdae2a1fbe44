"""The database's clock is set back three hours."""

from datetime import timedelta

import pytest
from django.utils import timezone

from replay.delivery.recording import Sent
from replay.delivery.sweeping import follow_clock
from replay.delivery.turns import take_turn
from replay.models import Item, Target
from replay.operations.rules import Rules
from replay.transport.outcomes import Outcome, Result
from tests.support.clock import Clock
from tests.support.instance import Instance
from tests.support.logs import record
from tests.support.replaying import add_failures, add_target, start
from tests.support.target import Reply
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

STEP = timedelta(hours=3)


def test_old_and_new_jobs_go_on_after_the_clock_is_set_back(tmp_path, service):
    portal = Instance(tmp_path)
    with Clock() as clock:
        portal.environment |= clock.environment | {"ERRATA_WEB_PROCESSES": "1"}
        with portal, portal.client() as client:

            def call(path, body=None, **options):
                return client.post(f"/api/v1/{path}", json=body, **options).raise_for_status().json()

            def state(job):
                return client.get(f"/api/v1/{job}").json()["state"]

            def fail(user):
                call("error-logs", content=record(user_id=user, timestamp=clock.now()))

            def begin(user):
                job = f"replay-jobs/{call('replay-jobs', {'filter': {'user_id': user}})['id']}"
                eventually(lambda: state(job) == "preview")
                call(f"{job}/start")
                return job

            call("replay-targets", {"service_name": "food_fastapi", "base_url": service.url})
            service.queue(Reply(429, headers={"Retry-After": "3"}))
            fail("retried")
            fail("before")
            jobs = [begin("retried")]
            service.wait_for(1)

            clock.set(clock.now() - STEP)

            fail("after")
            jobs += [begin("before"), begin("after")]
            eventually(lambda: {state(job) for job in jobs} == {"finished"})

    users = sorted(each.headers["X-Replay-User"] for each in service.applied)
    assert users == ["after", "before", "retried"]


def test_a_lease_and_a_retry_after_keep_their_lengths(actor, application, service):
    target, rules = add_target(actor, service.url), Rules(application)
    start(actor, add_failures(application, 2))
    before_the_step = timezone.now() + STEP
    first, _ = take_turn(rules, target.pk, [], now=before_the_step).claims
    busy = Result(outcome=Outcome.RETRY, kind="http_429", retry_after_seconds=600)
    take_turn(rules, target.pk, [Sent(first.attempt, busy)], now=before_the_step)
    lease = Item.objects.get(state="sending").lease_until - before_the_step
    Target.objects.update(automatic_ran_at=before_the_step)
    earliest = timezone.now()

    follow_clock()
    latest = timezone.now()
    follow_clock()

    assert earliest <= Item.objects.get(state="sending").lease_until - lease <= latest
    assert earliest <= Item.objects.get(state="pending").due_at - timedelta(seconds=600) <= latest
    assert Target.objects.get().automatic_ran_at <= latest


def test_a_job_that_waits_for_its_time_goes_on_waiting(actor, application, service):
    target = add_target(actor, service.url)
    start(actor, add_failures(application, 1), start_at=timezone.now() + STEP)

    follow_clock()

    assert take_turn(Rules(application), target.pk, []).claims == []
