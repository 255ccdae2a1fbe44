from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from standardwebhooks import Webhook

from errors.console.groups.actions import resolve
from errors.privacy.erasing import erase_user
from errors.reporting.alerts.channels import add_channel
from errors.reporting.alerts.kinds import EventType
from errors.reporting.alerts.models import Delivery
from errors.reporting.alerts.outbox import send_events, send_waiting
from replay.jobs.control import start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from tests.replay.engine.test_successes import ago, fail, report, success
from tests.replay.engine.test_upkeep import expire_everything
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, operation_of, replay, send_all
from tests.support.target import LedgerTarget, Reply


@pytest.fixture
def hook(actor, receiver):
    """hook() adds a channel for events alone. Its `events(type)` gives the data of those that verify."""

    def add(path="/events", **values):
        values = {"name": path, "url": receiver.url + path, "kinds": [], "events": EventType.values} | values
        channel, secret = add_channel(actor, values | {"medium": "webhook"})

        def events(event_type):
            send_events()
            own = [each for each in receiver.requests if each.target == path]
            verified = [Webhook(secret).verify(each.body, dict(each.headers)) for each in own]
            return [event["data"] for event in verified if event["type"] == event_type]

        channel.events_of = events
        return channel

    return add


@pytest.fixture
def target(actor):
    with LedgerTarget() as service:
        add_target(actor, service.url)
        yield service


def test_a_replay_tells_of_each_user_once_and_of_the_job(actor, hook, target):
    channel = hook()
    tries = [
        fail(actor.application, user_id="Иван", correlation_id=name, timestamp=ago(seconds=seconds))
        for name, seconds in (("first", 9), ("second", 5))
    ]
    refused = add_log(actor.application, raw_payload=["bad"])
    target.script = lambda received: Reply(422 if b"bad" in received.body else 200)

    job = replay(actor, [*tries, refused])

    [recovered], [finished] = channel.events_of("operation.recovered"), channel.events_of("job.finished")
    assert (recovered["user_id"], recovered["recovered_by"]) == ("Иван", "replay")
    assert (recovered["correlation_id"], recovered["correlation_ids"]) == ("second", ["second", "first"])
    assert recovered["operation_id"] == operation_of(tries[0]).pk
    assert (finished["job_id"], finished["counts"]["delivered"], finished["counts"]["rejected"]) == (
        job.pk,
        1,
        1,
    )


@pytest.mark.parametrize("success_first", [False, True])
def test_a_users_own_retry_is_told_as_theirs(application, hook, success_first):
    channel = hook()
    steps = [lambda: operation_of(fail(application)), lambda: report(application, success(ago(minutes=29)))]
    for step in reversed(steps) if success_first else steps:
        step()

    assert [each["recovered_by"] for each in channel.events_of("operation.recovered")] == ["user"]


def test_a_held_request_is_told_with_its_correlation_id(actor, hook, target):
    channel = hook()
    operation_of(add_log(actor.application, correlation_id="long-ago"))
    expire_everything()
    start_job(actor, preview_job(actor, Selection(operations={"state": "held"})).pk)
    send_all()

    assert [each["correlation_id"] for each in channel.events_of("operation.recovered")] == ["long-ago"]


def test_the_outbox_names_no_user_and_an_erased_one_is_not_sent(actor, hook, target):
    channel = hook()
    replay(actor, [add_log(actor.application, user_id="customer-77", correlation_id="trace-77")])
    assert "-77" not in str(list(Delivery.objects.values_list("subject", "text", "items")))

    erase_user(actor, "customer-77")

    [event] = channel.events_of("operation.recovered")
    assert (event["user_id"], event["correlation_id"], event["correlation_ids"]) == (None, None, [])


def test_a_resolution_is_told_if_it_commits_and_to_its_environment(actor, hook, work, signed_in):
    live, staging = hook("/live"), hook("/staging", environments=["staging"])
    deaf = hook("/jobs", events=["job.finished"])
    log = add_log(actor.application, timestamp=timezone.now() - timedelta(hours=1))
    work()
    with transaction.atomic():
        resolve(actor, [log.group_id])
        transaction.set_rollback(True)
    for _ in range(2):
        resolve(actor, [log.group_id])

    [event] = live.events_of("group.resolved")
    assert (event["group_id"], event["error_code"]) == (log.group_id, "ERR-702")
    assert staging.events_of("group.resolved") == deaf.events_of("group.resolved") == []
    assert signed_in("viewer").get(event["report"]).context["report"].logs == 1


def test_events_outlast_a_refusing_receiver_and_hold_up_nobody(
    actor, hook, target, slack, receiver, work, later
):
    broken, sound, chat = hook("/broken"), hook("/sound"), slack(teams=["Another team"])
    receiver.script = lambda received: Reply(401 if received.target == "/broken" else 200)
    replay(actor, add_failures(actor.application, 12))

    assert len(sound.events_of("operation.recovered")) == 12
    [refused] = [each for each in receiver.requests if each.target == "/broken"]
    work()
    assert "New group" in chat.heard()[0]
    receiver.script = lambda received: Reply()
    later(seconds=6)
    send_waiting()
    assert len({each["user_id"] for each in broken.events_of("operation.recovered")}) == 12
    assert not Delivery.objects.exclude(state="sent").exists()
    ids = [each.headers["webhook-id"] for each in receiver.requests if each.target == "/broken"]
    assert (len(set(ids)), ids.count(refused.headers["webhook-id"])) == (13, 2)


def test_only_a_signed_webhook_takes_events(api, receiver):
    channel = {"name": "chat", "medium": "slack", "url": receiver.url, "events": ["operation.recovered"]}

    assert api().post("/api/v1/alert-channels", channel).status_code == 400
