"""What the user did after a failure decides whether it is replayed."""

import hashlib
import json
from datetime import timedelta
from itertools import permutations

import pytest
from django.db import connection
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.logs.models import LogRecovery
from replay.jobs.control import start_job
from replay.jobs.evidence import awaited_reports
from replay.jobs.overruling import ignore_reports, send_anyway
from replay.models import Operation
from replay.operations.decisions import mark_not_applied
from replay.operations.review import match_successes, review_withheld
from replay.operations.splitting import split_operation
from replay.successes import storing
from replay.successes.kinds import SUCCESS
from replay.successes.models import Success
from replay.successes.reporting import Reports
from tests.support.logs import add_log
from tests.support.replaying import (
    add_target,
    counts,
    operation_of,
    preview,
    replay,
    send_all,
    skipped,
    start,
)

PATH = "/api/v1/fridge/add-by-text"
SOURCE = ("food_fastapi", "")


def ago(**span):
    return timezone.now() - timedelta(**span)


def success(at, body=b"{}", **fields):
    return {
        "service_name": "food_fastapi",
        "started_at": at.isoformat(),
        "method": "POST",
        "path": PATH,
        "user_id": "usr_1",
        "body_sha256": hashlib.sha256(body).hexdigest(),
    } | fields


def report(application, *records, match=True, **options):
    summary = ingest(application, [json.dumps(each).encode() for each in records], kind=SUCCESS, **options)
    while match and match_successes():
        pass
    return summary


def checkpoint(application, reporter="a", *, at=None, lag=0, **fields):
    record = {"service_name": "food_fastapi", "reporter": reporter, "lag_seconds": lag} | fields
    assert report(application, record, received_at=at).accepted == 1


def fail(application, **fields):
    return add_log(application, **{"raw_payload": b"{}", "timestamp": ago(minutes=30)} | fields)


@pytest.mark.parametrize("success_first", [False, True])
@pytest.mark.parametrize(
    ("failure", "succeeded", "state"),
    [
        ({}, {"minutes": 21}, "recovered"),
        ({}, {"minutes": 31}, "open"),
        ({}, {"minutes": 29, "user_id": "usr_2"}, "open"),
        ({}, {"minutes": 29, "body": b"[]"}, "open"),
        ({}, {"minutes": 29, "environment": "staging"}, "open"),
        ({}, {"minutes": 29, "headers": {"x-tenant-id": "b"}}, "open"),
        ({}, {"minutes": 29, "replay_id": "ours"}, "open"),
        (
            {"headers": {"X-Org": "a", "Host": "one"}},
            {"minutes": 29, "headers": {"x-org": "a", "host": "two"}},
            "recovered",
        ),
        (
            {"endpoint": f"{PATH}?a=1"},
            {"minutes": 29, "query_sha256": hashlib.sha256(b"a=1").hexdigest()},
            "recovered",
        ),
        ({"endpoint": f"{PATH}?a=1"}, {"minutes": 29}, "open"),
        ({"idempotency_key": "k"}, {"minutes": 1, "idempotency_key": "k", "body": b"[]"}, "recovered"),
        ({"idempotency_key": "k"}, {"minutes": 40, "idempotency_key": "k"}, "recovered"),
        ({"idempotency_key": "k"}, {"minutes": 29, "idempotency_key": "other"}, "open"),
        (
            {"idempotency_key": "k", "user_id": ""},
            {"minutes": 1, "idempotency_key": "k", "user_id": ""},
            "recovered",
        ),
        ({"user_id": ""}, {"minutes": 29, "user_id": ""}, "open"),
        ({"applied": "maybe"}, {"minutes": 29}, "recovered"),
        ({"method": "PUT"}, {"minutes": 1, "method": "PATCH", "body": b"[]"}, "superseded"),
        ({"method": "PUT"}, {"minutes": 31, "method": "PUT", "body": b"[]"}, "open"),
        ({"method": "PUT"}, {"minutes": 1, "method": "POST", "body": b"[]"}, "open"),
        ({"method": "PUT"}, {"minutes": 1, "method": "PUT", "path": "/other"}, "open"),
        ({"method": "PUT", "applied": "maybe"}, {"minutes": 1, "method": "DELETE"}, "in_doubt"),
    ],
)
def test_a_success_closes_only_its_own_operation(application, success_first, failure, succeeded, state):
    fields = dict(succeeded)
    record = success(ago(minutes=fields.pop("minutes")), **fields)
    if success_first:
        report(application, record)
    operation_of(log := fail(application, **failure))
    if not success_first:
        report(application, record)

    assert operation_of(log).state == state


def test_a_slow_failure_is_ordered_by_when_it_began(application):
    operation_of(log := fail(application, method="PUT", started_at=ago(minutes=31)))

    report(application, success(ago(minutes=30, seconds=30), b"[]", method="PUT"))

    assert (operation_of(log).state, LogRecovery.objects.get().state) == ("superseded", "dismissed")


def test_a_success_after_the_preview_or_the_start_still_stops_the_send(actor, application, service):
    add_target(actor, service.url)
    logs = [fail(application, user_id=user) for user in "abc"]
    job = preview(actor, logs)

    report(application, success(ago(minutes=29), user_id="a"), match=False)
    start_job(actor, job.pk)
    report(application, success(ago(minutes=1), user_id="b", method="DELETE"), match=False)
    send_all()

    assert skipped(job) == {"recovered": 1, "superseded": 1}
    assert [request.headers["X-Replay-User"] for request in service.requests] == ["c"]


def test_one_success_closes_one_operation(actor, application):
    logs = [fail(application, timestamp=ago(minutes=m)) for m in (30, 29)]
    split_operation(actor, operation_of(logs[0]).pk, [logs[0].pk])

    report(application, success(ago(minutes=28)))
    preview(actor, logs)

    assert [operation_of(log).state for log in logs] == ["open", "recovered"]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_failure_after_the_users_success_is_new_work_in_whatever_order_they_arrive(application, order):
    logs = {}
    for n in order:
        if n == 1:
            report(application, success(ago(minutes=29)))
        else:
            operation_of(logs.setdefault(n, fail(application, timestamp=ago(minutes=30 - n))))

    assert [operation_of(logs[n]).state for n in (0, 2)] == ["recovered", "open"]


@pytest.mark.parametrize(
    ("succeeded", "reason"),
    [({}, "maybe_repeated"), ({"method": "PUT"}, "superseded")],
)
def test_only_a_person_sends_what_may_be_a_repeat_or_is_superseded(
    actor, application, service, succeeded, reason
):
    add_target(actor, service.url)
    log = fail(application)
    report(application, success(ago(minutes=5), **succeeded))

    assert skipped(replay(actor, [log])) == {reason: 1}
    send_anyway(actor, [operation_of(log).pk], "The customer asked for both.")
    assert counts(replay(actor, [log])) == {"delivered": 1}


def test_a_replay_counts_at_its_originals_time(actor, application, service):
    add_target(actor, service.url)
    old, middle, new = (
        fail(application, method="PUT", raw_payload={"v": m}, timestamp=ago(minutes=m)) for m in (30, 20, 10)
    )

    replay(actor, [middle])

    assert skipped(replay(actor, [old, new])) == {"superseded": 1}
    assert [request.json()["v"] for request in service.requests] == [20, 10]


def test_an_overwrite_waits_while_a_later_one_is_in_doubt(actor, application, service):
    add_target(actor, service.url)
    old = fail(application, method="PUT")
    new = fail(application, method="PUT", raw_payload={"v": 2}, timestamp=ago(minutes=1), applied="maybe")

    assert skipped(preview(actor, [old])) == {"later_in_doubt": 1}
    mark_not_applied(actor, [operation_of(new).pk], "Rolled back.")
    review_withheld()
    assert operation_of(old).withheld == ""


def test_hosts_are_tenants_where_the_target_says_so(actor, application, service):
    add_target(actor, service.url, serves_hosts=True)
    logs = [fail(application, headers={"Host": host}) for host in ("a.example", "b.example")]

    report(application, success(ago(minutes=29), headers={"host": "B.example"}))

    assert [operation_of(log).state for log in logs] == ["open", "recovered"]


def test_bad_records_are_quarantined_and_repeats_and_never_replay_routes_are_not_stored(http):
    good = success(ago(minutes=1))
    records = [
        good,
        good,
        good | {"path": "/api/v1/auth/login"},
        good | {"started_at": "tomorrow"},
        good | {"body_sha256": "abc"},
        good | {"path": f"{PATH}?a=1"},
        {"service_name": "food_fastapi", "reporter": "a", "lag_seconds": "NaN"},
    ]
    sender = http("ingest")

    first, again = (sender.post("/api/v1/successes", json=each).json() for each in (records, good))

    assert [first[name] for name in ("accepted", "duplicates", "ignored", "quarantined")] == [1, 1, 1, 4]
    assert (again["duplicates"], Success.objects.count()) == (1, 1)


def test_a_stored_success_holds_nothing_that_was_reported_in_clear(application):
    record = success(ago(minutes=1), method="PUT", idempotency_key="key-7741", headers={"x-org": "acme"})
    report(application, record)

    with connection.cursor() as cursor:
        cursor.execute("SELECT replace(stored::text, '-', '') FROM replay_success AS stored")
        [(stored,)] = cursor.fetchall()
    assert not [
        text for text in ("usr_1", "fridge", "7741", "acme", record["body_sha256"][:16]) if text in stored
    ]


def test_successes_are_bounded_in_number_and_age_and_their_verdicts_outlive_them(application, monkeypatch):
    operation_of(log := fail(application))
    report(application, *(success(ago(minutes=m)) for m in range(1, 6)))
    monkeypatch.setattr(storing, "MAX_SUCCESSES", 3)

    storing.expire_successes()
    assert Success.objects.count() == 3
    storing.expire_successes(now=timezone.now() + timedelta(days=8))
    assert (Success.objects.count(), operation_of(log).withheld) == (0, "maybe_repeated")


def test_a_job_waits_until_every_process_has_reported_up_to_its_start(actor, application, service):
    add_target(actor, service.url)
    for reporter in "ab":
        checkpoint(application, reporter, at=ago(seconds=1))
    job = start(actor, [fail(application)])

    def awaited():
        return awaited_reports(job, Reports(application), timezone.now())

    checkpoint(application, "a")
    checkpoint(application, "b", lag=600)
    turns = iter(range(3))
    send_all(until=lambda: next(turns, None) is None)
    assert (awaited(), service.requests) == ([SOURCE], [])

    checkpoint(application, "b")
    send_all()
    assert (awaited(), counts(job)) == ([], {"delivered": 1})


def test_a_person_can_go_on_without_the_reports(actor, application, service):
    add_target(actor, service.url)
    checkpoint(application, at=ago(hours=1))
    job = start(actor, [fail(application)])

    ignore_reports(actor, job.pk)
    send_all()

    assert (counts(job), Operation.objects.get().state) == ({"delivered": 1}, "delivered")


def test_a_dead_process_is_given_up_but_not_over_an_outage_of_the_portal(application):
    died = ago(minutes=10)
    for reporter in "ab":
        checkpoint(application, reporter, at=died)

    heard = [ago(seconds=s) for s in (80, 55, 30, 5)]
    complete = []
    for at in heard:
        checkpoint(application, "a", at=at)
        complete.append(Reports(application).complete_until(SOURCE))

    assert complete == [died, died, died, heard[-1]]


def test_a_process_that_has_ended_is_not_waited_for(application):
    checkpoint(application, "old", at=ago(minutes=1), closed=True)
    checkpoint(application, "new", at=(now := timezone.now()))

    assert Reports(application).complete_until(SOURCE) == now
