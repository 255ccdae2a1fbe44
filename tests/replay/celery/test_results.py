"""The portal's side of a task's replay, on a real Redis. The tests stand in for the worker."""

import json
import pickle
from datetime import timedelta

import pytest
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.logs.models import LogRecovery
from replay.asking.settling import take_workers_answers
from replay.delivery.sweeping import expire_leases
from replay.delivery.task_results import TASK_RESULT, record_waiting_task_results
from replay.jobs.automatic import run_automatic
from replay.jobs.control import start_job
from replay.models import Attempt, Job, TaskResult
from replay.operations.identity import replay_id
from replay.transactions.consistency import check_consistency
from tests.support.brokers import PASSWORD, redis_broker, taken_from
from tests.support.logs import add_log, add_logs
from tests.support.replaying import add_target, counts, operation_of, preview, send_all, skipped, start
from tests.support.task_logs import CLIENT, add_celery_target, report_result, task_record

SECRET = "Yb3Nc6Hd4Tz8mP2v"


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with redis_broker(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture
def queued(broker):
    """Sends until that many tasks wait for a result, and takes the new messages."""

    def send(count=1):
        send_all(until=lambda: Attempt.objects.filter(outcome="queued").count() >= count)
        return taken_from(broker.url, "payments")

    taken_from(broker.url, "payments")
    return send


@pytest.fixture
def target(actor, broker):
    return add_celery_target(actor, broker.url)


def test_a_task_goes_back_as_it_came_and_is_recovered_only_by_its_result(actor, application, target, queued):
    sent = b'[["\xd0\xb0", 1.10], {"n": 1e400}, {"chain": null}]'
    stale = {"countdown": 60, "expires": 1, "retries": 3, "time_limit": 9}
    extra = {"tenant": "north", "x-death": [{}], "compression": "gzip", "api_token": SECRET, "chain": ["x"]}
    record = task_record(body=sent, options=stale, task_id="t-1", task_headers=extra, user_id="usr_1")
    [log] = add_logs(application, [record])
    job = start(actor, [log])

    [message] = queued()

    headers = message.headers
    assert (message.body, headers["id"], headers["task"]) == (sent, "t-1", "shop.charge")
    assert (headers["eta"], headers["expires"], headers["retries"]) == (None, None, 0)
    assert (headers["timelimit"], headers["tenant"], headers["errata-user"]) == ([9, None], "north", "usr_1")
    assert headers["x-correlation-id"] == log.correlation_id
    assert headers.keys() & extra.keys() == {"tenant"}
    assert (counts(job), LogRecovery.objects.get().state) == ({"sending": 1}, "unrecovered")

    for _ in range(2):
        report_result(application, message, "succeeded", duration_ms=40)
        record_waiting_task_results()

    assert (counts(job), job.state) == ({"delivered": 1}, "finished")
    assert LogRecovery.objects.get().state == "recovered"
    assert Attempt.objects.get().duration_ms == 40
    assert skipped(preview(actor, [log])) == {"delivered": 1}
    assert check_consistency(application) == []


@pytest.mark.parametrize("idempotent", [False, True])
@pytest.mark.parametrize("outcome", ["failed", "in_doubt", None])
def test_a_task_that_ran_or_may_have_is_not_sent_again_and_a_late_success_settles_it(
    actor, application, broker, queued, outcome, idempotent
):
    add_celery_target(actor, broker.url, idempotent=idempotent)
    [log] = add_logs(application, [task_record(1)])
    job = start(actor, [log])
    [message] = queued()
    expire_leases(now=timezone.now() + timedelta(minutes=14))
    assert counts(job) == {"sending": 1}

    if outcome:
        report_result(application, message, outcome, exception_class="KeyError")
        record_waiting_task_results()
    expire_leases(now=timezone.now() + timedelta(minutes=16))

    assert counts(job) == {outcome or "in_doubt": 1}
    assert operation_of(log).state == (outcome or "in_doubt")
    report_result(application, message, "succeeded")
    record_waiting_task_results()
    assert (counts(job), operation_of(log).state) == ({"delivered": 1}, "delivered")


def test_a_result_counts_only_for_its_own_application_and_attempt(
    actor, application, other_application, target, queued, api
):
    job = start(actor, add_logs(application, [task_record(1)]))
    [message] = queued()
    forged = "00000000" + message.headers["x-replay-id"][8:]

    report_result(other_application, message, "succeeded")
    report_result(application, message, "succeeded", attempt=2)
    report_result(application, message, "succeeded", replay_id=forged)
    record_waiting_task_results()

    assert (counts(job), TaskResult.objects.count()) == ({"sending": 1}, 0)
    answer = api("ingest").post("/api/v1/task-results", {"replay_id": forged, "attempt": 1, "outcome": "ok"})
    assert (answer.status_code, "`outcome` must be" in answer.json()["detail"]) == (422, True)


@pytest.mark.parametrize("ending", ["failed", "in_doubt"])
def test_a_trial_of_tasks_that_fail_or_never_report_pauses_the_job(
    actor, application, broker, queued, ending
):
    add_celery_target(actor, broker.url, concurrency=100)
    job = start(actor, add_logs(application, [task_record(n) for n in range(30)]))
    trial = queued(10)

    for message in trial if ending == "failed" else []:
        report_result(application, message, "failed")
    record_waiting_task_results()
    expire_leases(now=timezone.now() + timedelta(hours=1))

    assert (counts(job), job.pause) == ({ending: 10, "pending": 20}, "trial")
    assert len(trial) == 10


def test_concurrency_counts_tasks_until_their_results(actor, application, broker, queued):
    add_celery_target(actor, broker.url, concurrency=2)
    start(actor, add_logs(application, [task_record(n) for n in range(5)]))
    first, second = queued(2)

    report_result(application, first, "succeeded")
    record_waiting_task_results()

    assert [each.payload[0] for each in (first, second, *queued(2))] == [[0], [1], [2]]


def test_only_allowed_json_tasks_are_sent(actor, application, target):
    other, ours = CLIENT.signature("admin.drop"), CLIENT.signature("shop.note")
    records = [
        task_record(name="admin.drop"),
        task_record(options={"errbacks": [other]}),
        task_record(options={"chain": [ours.clone().set(link=[other])]}),
        task_record(body=pickle.dumps([[], {}, {}]), content_type="application/x-python-serialize"),
        task_record(body=pickle.dumps([[], {}, {}])),
        task_record(task={"queue": None}),
        task_record(options={"callbacks": [ours], "chord": other}),
    ]
    logs = add_logs(application, records)

    job = preview(actor, logs)
    smuggled = json.dumps([{"op": "add", "path": "/2/callbacks/-", "value": other}]).encode()

    refusals = {"task_not_allowed": 1, "callback_not_allowed": 2, "not_json": 1, "bad_task": 1, "no_queue": 1}
    assert (skipped(job), counts(job)["pending"]) == (refusals, 1)
    assert skipped(preview(actor, logs[-1:], patch=smuggled)) == {"callback_not_allowed": 1}


@pytest.mark.parametrize("secret", [SECRET, 4821])
def test_a_positional_secret_is_masked_and_a_fix_still_sends_it(
    actor, application, target, queued, api, secret
):
    named = {"arguments": [{"login": "anna", "password": secret, "cents": "7"}]}
    [log] = add_logs(application, [task_record("anna", secret, "7", task=named, message=f"bad {secret}")])
    job = preview(actor, [log], patch=b'[{"op": "replace", "path": "/0/2", "value": 7}]')
    start_job(actor, job.pk)

    [message] = queued()

    assert message.payload[0] == ["anna", secret, 7]
    assert message.headers["idempotency-key"] != message.headers["id"]
    assert str(secret) not in message.headers["argsrepr"]
    shown, operation = (
        api().get(f"/api/v1/{path}").json()
        for path in (f"error-logs/{log.pk}", f"operations/{operation_of(log).pk}")
    )
    assert json.loads(operation["request"]["body"])[0] == ["anna", "[masked]", "7"]
    assert str(secret) not in shown["message"] + log.extra + operation["history"][0]["body"]


def test_one_task_id_is_one_operation_whoever_its_logs_name(application):
    records = [task_record(1, task_id="t-1"), task_record(1, task_id="t-1", user_id="usr_1"), task_record(1)]
    first, again, other = map(operation_of, add_logs(application, records))

    assert first == again != other


def test_a_task_and_a_request_under_one_correlation_id_are_separate_work(actor, application, target):
    add_target(actor, "http://127.0.0.1:9")
    logs = [
        add_log(application, correlation_id="tap"),
        *add_logs(application, [task_record(correlation_id="tap")]),
    ]
    call = add_log(application, correlation_id="tap", service_name="billing", caller="shop")

    job = preview(actor, [*logs, call])

    assert (counts(job)["pending"], skipped(job)) == (2, {"left_to_caller": 1})


@pytest.mark.parametrize("idempotent", [False, True])
def test_only_guarded_tasks_are_replayed_automatically(actor, application, broker, api, idempotent):
    add_celery_target(actor, broker.url, automatic=True, idempotent=idempotent)
    api().patch("/api/v1/error-codes/ERR-904", {"replay_policy": "automatic"})
    api().post("/api/v1/releases", {})
    operation_of(*add_logs(application, [task_record(error_code="ERR-904")]))
    operation_of(add_log(application, service_name="shop", error_code="ERR-904", idempotency_key="k"))

    run_automatic()

    assert [job.total for job in Job.objects.all()] == [1] * idempotent


def test_an_answer_settles_doubt_unless_it_is_stale_or_a_chain_may_not_have_gone_on(application):
    chained = {"chain": [CLIENT.signature("shop.next")]}
    records = [task_record(applied="maybe", options=each) for each in ({}, {}, chained, chained)]
    logs = add_logs(application, records)
    said = [("applied", "0.1.0"), ("not_applied", "0.0.0"), ("applied", "0.1.0"), ("not_applied", "0.1.0")]
    answers = [
        json.dumps(
            {"replay_id": replay_id(operation_of(log)), "outcome": outcome, "question": question}
        ).encode()
        for log, (outcome, question) in zip(logs, said, strict=True)
    ]

    ingest(application, answers, kind=TASK_RESULT)
    record_waiting_task_results()
    take_workers_answers()

    assert [operation_of(log).state for log in logs] == ["delivered", "in_doubt", "in_doubt", "failed"]


def test_the_page_says_what_becomes_of_a_chain_and_a_chord(application, signed_in):
    steps = [CLIENT.signature(f"shop.{name}") for name in ("last", "next")]
    records = [
        task_record(options={"chain": steps}),
        task_record(options={"chord": steps[0], "group_id": "g"}),
    ]

    chained, member = (
        signed_in().get(f"/admin/replay/operations/{operation_of(log).pk}/").text
        for log in add_logs(application, records)
    )

    assert "the chain goes on with shop.next, shop.last." in chained
    assert "and shop.last does not run" in member
    assert "kind=celery" in member


def test_the_brokers_password_is_never_shown_and_stays_when_the_form_is_saved(broker, api, signed_in):
    target = {"kind": "celery", "service_name": "shop", "broker_url": broker.url, "allowed_tasks": ["shop.*"]}
    for wrong in ({"allowed_tasks": []}, {"base_url": "http://shop"}, {"broker_url": "sqs://"}):
        answer = api().post("/api/v1/replay-targets", target | wrong)
        assert (answer.status_code, next(iter(wrong)) in answer.json()["detail"]) == (400, True)
    created = api().post("/api/v1/replay-targets", target)
    address, admin = f"/admin/replay/targets/{created.json()['id']}/", signed_in()
    page = admin.get(address)
    form = page.context["adminform"].form
    typed = {name: value for name in form.fields if (value := form[name].value())}

    assert admin.post(address, typed | {"concurrency": 3}).status_code == 302

    checked = api().post(f"/api/v1/replay-targets/{created.json()['id']}/check")
    assert (checked.json()["healthy"], checked.json()["concurrency"]) == (True, 3)
    assert PASSWORD not in created.text + checked.text + page.text + api().get("/api/v1/audit").text
