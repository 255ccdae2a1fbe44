"""Which logs are one operation, and which operations are lost work at all."""

import base64
import gzip
from datetime import timedelta
from itertools import permutations

import pytest
from django.utils import timezone

from errors.logs.models import LogRecovery
from replay.jobs.control import start_job
from replay.jobs.overruling import split_all
from replay.models import Operation
from replay.operations.decisions import mark_not_applied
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
from tests.support.target import Reply


def ago(**span):
    return timezone.now() - timedelta(**span)


def test_each_environment_goes_only_to_its_own_target(actor, application, service):
    add_target(actor, f"{service.url}/live")
    logs = [add_log(application, raw_payload={}, environment=name) for name in ("staging", "PROD", "dev")]

    assert skipped(preview(actor, logs)) == {"no_environment": 2}
    add_target(actor, f"{service.url}/stage", environments=["Staging"])
    replay(actor, logs)

    assert sorted(request.target.split("/")[1] for request in service.requests) == ["live", "stage"]
    assert [operation_of(log).state for log in logs] == ["delivered", "delivered", "open"]


def test_equal_bodies_of_two_tenants_are_two_sends_with_their_headers(actor, application, service):
    add_target(actor, service.url)
    tries = [("a", "1"), ("b", "2"), ("a", "3")]
    logs = [
        add_log(
            application,
            raw_payload={},
            headers={"X-Tenant-ID": tenant, "X-Request-Id": n, "X-Shop-Token": n * 20},
        )
        for tenant, n in tries
    ]

    replay(actor, logs)

    assert sorted(request.headers["X-Tenant-ID"] for request in service.requests) == ["a", "b"]


def test_an_applications_own_tenant_headers_replace_the_default_rule(application):
    application.tenant_headers = ["X-Realm"]
    application.save()
    tries = [{"x-realm": "a", "X-Org": "1"}, {"X-Realm": "a", "X-Org": "2"}, {"X-Realm": "b", "X-Org": "1"}]

    first, same, other = (operation_of(add_log(application, raw_payload={}, headers=each)) for each in tries)

    assert first == same != other


def test_a_header_that_is_not_known_to_be_harmless_is_shown_masked_and_replayed(actor, application, service):
    add_target(actor, service.url, extra_headers=["X-Partner-Proof"])
    log = add_log(application, headers={"X-Partner-Proof": "q7Lm2", "If-Match": '"v3"'})

    replay(actor, [log])

    assert ("q7Lm2" in log.headers, "v3" in log.headers) == (False, True)
    assert service.requests[0].headers["X-Partner-Proof"] == "q7Lm2"


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_on_off_on_ends_on_however_the_logs_arrive(actor, application, service, order):
    add_target(actor, service.url)
    logs = []
    for n in order:
        logs.append(
            add_log(application, method="PUT", raw_payload={"on": n != 1}, timestamp=ago(minutes=9 - n))
        )
        operation_of(logs[-1])

    replay(actor, logs)

    assert [request.json()["on"] for request in service.requests][-2:] == [False, True]


def test_on_off_on_in_one_batch_is_three_operations(actor, application):
    logs = [
        add_log(application, method="PUT", raw_payload={"on": on}, timestamp=ago(minutes=9 - n))
        for n, on in enumerate([True, True, False, True])
    ]

    assert [operation_of(log).logs for log in logs] == [2, 2, 1, 1]


def test_a_keyed_retry_keeps_its_place_before_a_later_change(actor, application, service):
    add_target(actor, service.url)
    logs = [
        add_log(
            application,
            method="PUT",
            idempotency_key=key,
            raw_payload={"v": key},
            timestamp=ago(minutes=9 - n),
        )
        for n, key in enumerate("aba")
    ]

    replay(actor, logs)

    assert [request.json()["v"] for request in service.requests] == ["a", "b"]


def test_guests_fold_by_key_or_correlation_id_and_never_by_payload_alone(application):
    def operations(**fields):
        logs = [
            add_log(application, user_id="", raw_payload={}, timestamp=ago(hours=h), **fields)
            for h in (5, 3, 1)
        ]
        return len({operation_of(log) for log in logs})

    assert operations(idempotency_key="k") == 1
    assert operations(correlation_id="c") == 1
    assert operations(correlation_id="") == 3
    assert operations() == 3


def test_gzip_bodies_that_differ_only_in_their_header_are_one_operation(application):
    def fail(body, mtime):
        packed = base64.b64encode(gzip.compress(body, mtime=mtime)).decode()
        return add_log(
            application, raw_payload=None, raw_payload_base64=packed, headers={"Content-Encoding": "gzip"}
        )

    first, retry, other = (operation_of(fail(*each)) for each in [(b"a", 1), (b"a", 2), (b"b", 1)])

    assert first == retry != other


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"applied": "yes", "http_status": 201}, "answered"),
        ({"applied": True}, "answered"),
        ({"method": "get", "raw_payload": ""}, "read"),
        ({"http_status": 404, "user_id": "", "error_code": "", "exception_class": ""}, "not_found"),
    ],
)
def test_some_failures_have_nothing_to_recover(actor, application, service, fields, reason):
    add_target(actor, service.url)
    log = add_log(application, **fields)

    assert skipped(preview(actor, [log])) == {reason: 1}
    assert (operation_of(log).state, LogRecovery.objects.get().state) == ("nothing_lost", "not_replayable")


def test_a_read_is_lost_work_where_the_target_opts_in(actor, application, service):
    before = operation_of(earlier := add_log(application, method="GET", raw_payload="", user_id="a"))
    add_target(actor, service.url, replay_reads=True)
    later = add_log(application, method="GET", raw_payload="")

    assert (before.state, operation_of(later).state) == ("nothing_lost", "open")
    assert counts(replay(actor, [earlier, later])) == {"delivered": 2}


def test_an_invalid_request_is_not_lost_but_can_be_replayed_on_request(actor, application, service):
    add_target(actor, service.url)
    log = add_log(application, stage="validation", http_status=422)

    assert operation_of(log).state == "nothing_lost"
    assert counts(replay(actor, [log])) == {"delivered": 1}


@pytest.mark.parametrize("fields", [{"applied": "maybe"}, {"applied": "partly"}, {"http_status": 201}])
def test_partial_work_starts_in_doubt_even_at_a_target_that_deduplicates(actor, application, service, fields):
    add_target(actor, service.url, idempotent=True)
    logs = [add_log(application, idempotency_key="k", **each) for each in (fields, {})]

    assert skipped(preview(actor, logs)) == {"in_doubt": 1}
    mark_not_applied(actor, [operation_of(logs[0]).pk], "No row in the shop.")
    assert counts(replay(actor, logs)) == {"delivered": 1}


def test_a_repeat_with_partial_work_takes_the_operation_out_of_its_job(actor, application, service):
    add_target(actor, service.url, idempotent=True)
    job = start(actor, [add_log(application, idempotency_key="k")])

    operation_of(add_log(application, idempotency_key="k", applied="maybe"))
    send_all()

    assert (counts(job), service.requests) == ({"in_doubt": 1}, [])


def test_a_replay_that_did_part_of_the_work_beats_rolls_back(actor, application, service):
    add_target(actor, service.url, idempotent=True)
    service.script = lambda _: Reply(500, {"error_code": "ERR-702"}, {"Retry-After": "600"})
    job = start(actor, [add_log(application)])
    send_all(hurry=False, until=lambda: Operation.objects.filter(state="pending", attempts=1).exists())

    operation_of(add_log(application, replay_id=service.requests[0].headers["X-Replay-Id"], applied="maybe"))

    assert (counts(job), len(service.requests)) == ({"in_doubt": 1}, 1)


def test_an_answered_request_hides_no_later_failure_and_recovers_an_earlier_one(application):
    tries = [({}, 9), ({"applied": "yes"}, 8), ({}, 2)]
    logs = [add_log(application, raw_payload={}, timestamp=ago(minutes=m), **fields) for fields, m in tries]

    assert [operation_of(log).state for log in logs] == ["recovered", "nothing_lost", "open"]


def test_a_request_without_a_user_does_not_borrow_the_targets_credentials(actor, application, service):
    add_target(actor, service.url, auth={"headers": {"X-Api-Key": "k" * 20}}, anonymous_paths=["/feedback"])
    logs = [add_log(application, user_id="", endpoint=path) for path in ("/admin/wipe", "/feedback")]

    assert skipped(replay(actor, logs)) == {"anonymous": 1}
    assert [request.target for request in service.requests] == ["/feedback"]


@pytest.mark.parametrize("by", ["log_ids", "operation_ids", "operations"])
def test_a_preview_counts_logs_that_lie_far_apart_and_splits_them_all(actor, application, service, api, by):
    add_target(actor, service.url)
    logs = [add_log(application, raw_payload={}, timestamp=ago(minutes=m)) for m in (90, 89, 30, 1)]
    logs += [add_log(application, idempotency_key="k", timestamp=ago(minutes=m)) for m in (90, 1)]
    chosen = {
        "log_ids": [log.pk for log in logs],
        "operation_ids": list({operation_of(log).pk for log in logs}),
        "operations": {"state": "open"},
    }
    admin = api("admin")
    job = admin.post("/api/v1/replay-jobs", {by: chosen[by]}).json()

    evidence = admin.get(f"/api/v1/replay-jobs/{job['id']}/evidence").json()
    again = admin.post(f"/api/v1/replay-jobs/{job['id']}/split").json()

    assert (job["counts"]["pending"], evidence["splittable"], again["counts"]["pending"]) == (2, 1, 4)
    assert [operation_of(log).logs for log in logs] == [2, 2, 1, 1, 2, 2]


def test_logs_folded_before_the_target_told_hosts_apart_wait_to_be_split(actor, application, service):
    logs = [add_log(application, raw_payload={}, headers={"Host": f"{name}.example"}) for name in "ab"]
    operation_of(logs[0])
    add_target(actor, service.url, serves_hosts=True)
    job = preview(actor, logs)
    assert skipped(job) == {"several_hosts": 1}

    start_job(actor, split_all(actor, job.pk).pk)
    send_all()

    assert sorted(request.headers["Host"] for request in service.requests) == ["a.example", "b.example"]
