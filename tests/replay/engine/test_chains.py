"""One action that failed in two services is sent once, at its entry point."""

from datetime import timedelta

import pytest
from django.utils import timezone

from replay.jobs.control import start_job
from replay.jobs.overruling import name_entry_point, send_anyway
from replay.operations.decisions import dismiss
from replay.operations.review import review_withheld
from replay.operations.rules import Rules
from replay.retention import hold
from tests.support.logs import add_log
from tests.support.replaying import add_target, counts, operation_of, preview, replay, send_all, skipped


@pytest.fixture
def fail(actor, application, service):
    for name in ("gateway", "orders", "billing"):
        add_target(actor, service.url, name)

    def add(name, **fields):
        return add_log(
            application, **{"service_name": name, "endpoint": f"/{name}", "correlation_id": "c1"} | fields
        )

    return add


def sent(service):
    return [request.target for request in service.requests]


def test_only_the_outermost_failure_is_sent_and_its_calls_close_with_it(actor, fail, service):
    logs = [
        fail("billing", caller="orders"),
        fail("orders", headers={"Errata-Caller": "gateway"}),
        fail("gateway"),
    ]

    assert skipped(replay(actor, logs)) == {"left_to_caller": 2}
    review_withheld()
    review_withheld()

    assert sent(service) == ["/gateway"]
    assert [operation_of(log).state for log in logs] == ["recovered", "recovered", "delivered"]


def test_a_uuid_joins_the_chain_in_either_letter_case(actor, fail):
    uuid = "3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6"
    logs = [
        fail("orders", caller="gateway", correlation_id=uuid),
        fail("gateway", correlation_id=uuid.upper()),
    ]

    assert skipped(replay(actor, logs)) == {"left_to_caller": 1}


@pytest.mark.parametrize(
    "outer",
    [
        {"correlation_id": "c2"},
        {"correlation_id": "C1"},
        {"environment": "staging"},
        {"timestamp": timezone.now() - timedelta(hours=1)},
    ],
)
def test_a_call_whose_caller_did_not_fail_is_sent_by_itself(actor, fail, service, outer):
    fail("orders", **outer)

    replay(actor, [fail("billing", caller="orders")])

    assert sent(service) == ["/billing"]


def test_a_callers_failure_that_arrives_after_the_start_still_stops_the_call(actor, fail, service):
    job = start_job(actor, preview(actor, [fail("billing", caller="orders")]).pk)

    fail("orders")
    send_all()

    assert (skipped(job), sent(service)) == ({"left_to_caller": 1}, [])


def test_a_caller_is_not_sent_after_its_call_went_by_itself(actor, fail, service):
    replay(actor, [fail("billing", caller="orders")])

    assert skipped(replay(actor, [fail("orders")])) == {"call_sent": 1}
    assert sent(service) == ["/billing"]


def test_a_call_is_left_to_a_person_when_its_caller_will_not_be_replayed(actor, fail, service):
    inner, outer = fail("billing", caller="orders"), fail("orders")
    dismiss(actor, [operation_of(outer).pk], "Placed by phone.")

    assert skipped(replay(actor, [inner])) == {"caller_not_sent": 1}
    send_anyway(actor, [operation_of(inner).pk], "The charge is still due.")
    replay(actor, [inner])
    assert sent(service) == ["/billing"]


def test_without_a_caller_the_operator_names_the_entry_point_once(actor, fail, service):
    logs = [fail(name, correlation_id=f"c{n}") for n in range(3) for name in ("billing", "orders")]
    job = preview(actor, logs)
    assert skipped(job) == {"entry_point_unknown": 6}

    again = name_entry_point(actor, job.pk, "orders")
    start_job(actor, again.pk)
    send_all()
    review_withheld()

    assert sent(service) == ["/orders"] * 3
    assert skipped(preview(actor, logs)) == {"delivered": 3, "recovered": 3}


def test_the_entry_point_may_be_a_service_outside_the_job(actor, fail, service):
    inner, outer = fail("billing"), fail("orders")
    job = preview(actor, [inner])

    assert job.summary["evidence"]["entry_points"] == ["billing", "orders"]
    assert skipped(name_entry_point(actor, job.pk, "orders")) == {"left_to_caller": 1}
    assert counts(replay(actor, [outer])) == {"delivered": 1}


def test_a_chain_is_remembered_when_its_logs_expire(actor, fail, service):
    logs = [fail("billing", caller="orders"), fail("orders")]
    operation_of(logs[0])

    while hold(timezone.now() - timedelta(days=1), timezone.now()):
        pass

    assert [(each.held, each.withheld) for each in map(operation_of, logs)] == [
        (True, "left_to_caller"),
        (True, ""),
    ]
    replay(actor, logs)
    assert sent(service) == ["/orders"]


@pytest.mark.parametrize(
    ("sent_key", "reason"), [("e44a7a00-1111-4111-8111-111111111111", "derived_key"), ("own", "")]
)
def test_a_derived_key_never_qualifies_for_automatic_replay(
    actor, application, service, publish, sent_key, reason
):
    publish("ERR-702", replay_policy="automatic")
    target = add_target(actor, service.url, idempotent=True, automatic=True)
    operation = operation_of(add_log(application, idempotency_key=sent_key))

    assert Rules(application).why_not_automatic(operation, target, at=timezone.now()) == reason
