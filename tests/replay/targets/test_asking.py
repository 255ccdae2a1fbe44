from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Event

import pytest
from django.db import connection
from django.utils import timezone
from standardwebhooks import Webhook

from errors.base.access.models import AuditEntry
from replay.asking.schedule import MAY_RUN_FOR
from replay.asking.settling import ask_due
from replay.jobs.control import send_again, start_job
from replay.models import Operation, Question, Target
from replay.models.secrets import Secrets
from replay.operations.folding import catch_up
from replay.transactions.consistency import check_consistency
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, counts, operation_of, preview, replay, send_all
from tests.support.target import Reply

PATH = "/errata/applied"
MINUTE = timedelta(minutes=1)


def saying(word, replays=Reply(500), **reply):  # noqa: B008
    """`word` may be a function of the question."""

    def script(received):
        if received.target != PATH:
            return replays
        asked = received.json()["operations"]
        said = {each["replay_id"]: word(each) if callable(word) else word for each in asked}
        return Reply(body={"applied": said}, apply=False, **reply)

    return script


def questions(service):
    return [each.json()["operations"] for each in service.requests if each.target == PATH]


def states():
    return list(Operation.objects.order_by("id").values_list("state", flat=True))


@pytest.fixture
def target(actor, service):
    return add_target(actor, service.url, applied_path=PATH, allowed_paths=["/api/*"])


def test_yes_and_no_settle_and_anything_else_changes_nothing(actor, application, service, target):
    words = {"usr_0": "yes", "usr_1": "no", "usr_2": "unknown", "usr_3": False, "usr_4": "NO"}
    service.script = saying(lambda question: words[question["user_id"]])
    logs = add_failures(application, 5)
    replay(actor, logs)

    ask_due()

    assert states() == ["delivered", "failed", "in_doubt", "in_doubt", "in_doubt"]
    assert not operation_of(logs[1]).kept_back
    audited = AuditEntry.objects.filter(actor__contains="asking the service").values_list("action", flat=True)
    assert sorted(audited) == ["operation.applied", "operation.not_applied"]
    service.script = saying("unknown", Reply(201))
    assert counts(replay(actor, logs)) == {"delivered": 1, "skipped": 4}


def test_work_that_began_in_doubt_is_sent_after_a_no(actor, application, service, target):
    service.script = saying("no", Reply(201))
    log = add_log(application, applied="maybe")
    assert operation_of(log).state == "in_doubt"

    ask_due()

    assert operation_of(log).work_state == ""
    assert counts(replay(actor, [log])) == {"delivered": 1}


def test_the_question_is_signed_and_names_every_try(actor, application, service, target):
    service.script = saying("unknown")
    same = {"idempotency_key": "k1", "headers": {"X-Tenant-ID": "a", "If-Match": "1"}}
    logs = [add_log(application, correlation_id=each, **same) for each in ("c1", "c2")]
    replay(actor, logs)

    ask_due()

    sent, asked = service.requests
    Webhook(Secrets.unsealed(target.secrets).signing[0]).verify(asked.body, dict(asked.headers))
    assert asked.json()["operations"] == [
        {
            "replay_id": sent.headers["X-Replay-Id"],
            "idempotency_keys": ["k1"],
            "correlation_ids": ["c1", "c2"],
            "user_id": "usr_1",
            "method": "POST",
            "endpoint": "/api/v1/fridge/add-by-text",
            "headers": {"x-tenant-id": "a"},
            "first_at": logs[0].timestamp.isoformat(),
            "guarded": False,
        }
    ]


@pytest.mark.parametrize(
    ("tries", "guarded"),
    [
        ([{"applied": "maybe", "guarded": True}, {}], True),
        ([{"applied": "maybe", "guarded": True}, {"applied": "maybe"}], False),
        ([{"guarded": True}, {"applied": "maybe"}], False),
    ],
)
def test_the_question_says_whether_a_stored_key_tells_all(application, service, target, tries, guarded):
    service.script = saying("unknown")
    for each in tries:
        operation_of(add_log(application, idempotency_key="k1", **each))

    ask_due()

    [[question]] = questions(service)
    assert question["guarded"] is guarded


def test_the_question_has_the_key_of_a_fixed_body(actor, application, service, target):
    service.script = saying("unknown")
    logs = add_failures(application, 1, idempotency_key="k1")
    job = preview(actor, logs, patch=b'[{"op": "add", "path": "/fixed", "value": true}]')
    start_job(actor, job.pk)
    send_all()

    ask_due()

    [[question]] = questions(service)
    assert question["idempotency_keys"] == sorted(["k1", service.requests[0].headers["Idempotency-Key"]])


@pytest.mark.parametrize("reply", [Reply(drop=True), Reply(504), Reply(409, headers={"Retry-After": "1"})])
def test_a_send_that_may_still_be_running_is_not_asked_about(api, actor, application, service, target, reply):
    service.script = saying("no", reply)
    replay(actor, add_failures(application, 1))

    ask_due(now=timezone.now() + MAY_RUN_FOR - MINUTE)
    tally = api("operator").post("/api/v1/operations/ask", {}).json()
    assert (questions(service), tally["still_running"], states()) == ([], 1, ["in_doubt"])

    ask_due(now=timezone.now() + MAY_RUN_FOR)
    assert states() == ["failed"]


@pytest.mark.django_db(transaction=True)
def test_a_no_is_void_once_the_operation_has_been_sent_again(actor, application, service, target):
    answer = Event()
    service.script = saying("no", until=answer)
    [log] = add_failures(application, 1)
    replay(actor, [log])

    def ask():
        ask_due()
        connection.close()

    with ThreadPoolExecutor(1) as thread:
        asking = thread.submit(ask)
        service.wait_for(2)
        send_again(actor, [operation_of(log).pk], "Checked by hand")
        send_all()
        answer.set()
        asking.result()

    assert (states(), Target.objects.get().ask_failure) == (["in_doubt"], "")


def test_an_unknown_is_asked_about_less_and_less_often(application, service, target):
    service.script = saying("unknown")
    operation_of(add_log(application, applied="maybe"))
    start, asked_at = timezone.now(), []

    for minute in range(9):
        before = len(service.requests)
        ask_due(now=start + minute * MINUTE)
        asked_at += [minute] * (len(service.requests) - before)

    assert asked_at == [0, 1, 3, 7]


@pytest.mark.parametrize(
    ("reply", "failure"),
    [(Reply(404), "http_404"), (Reply(body=b"<html>"), "no_verdicts"), (Reply(drop=True), "connection_lost")],
)
def test_a_service_that_cannot_answer_is_left_alone_for_a_while(application, service, target, reply, failure):
    service.script = lambda _: reply
    add_failures(application, 101, applied="maybe")
    catch_up()

    assert (ask_due(), ask_due()) == (False, False)

    assert (len(service.requests), Target.objects.get().ask_failure) == (1, failure)
    assert set(states()) == {"in_doubt"}


def test_workers_go_through_any_number_and_ask_only_the_right_target(application, service, target):
    service.script = saying("yes")
    add_failures(application, 130, applied="maybe")
    staging = add_log(application, applied="maybe", environment="staging")
    catch_up()

    assert [ask_due() for _ in range(3)] == [True, False, False]

    assert [len(each) for each in questions(service)] == [100, 30]
    assert (states().count("delivered"), operation_of(staging).state) == (130, "in_doubt")
    assert (check_consistency(application), Question.objects.count()) == ([], 0)


def test_a_person_asks_at_once_whatever_the_backoff(api, signed_in, application, service, target):
    service.script = saying("unknown")
    first, *_ = map(operation_of, add_failures(application, 3, applied="maybe"))
    ask_due()
    service.script = saying("yes")

    tally = api("operator").post("/api/v1/operations/ask", {"operation_ids": [first.pk]}).json()
    page = signed_in("operator").post("/admin/replay/in-doubt/ask/", follow=True)

    assert tally == {
        "applied": 1,
        "not_applied": 0,
        "unknown": 0,
        "still_running": 0,
        "queued": 0,
        "failures": {},
    }
    assert "Applied: 2." in page.text
    assert AuditEntry.objects.filter(action="operation.ask").count() == 2
    assert api("operator").post("/api/v1/operations/ask", {}).status_code == 409
