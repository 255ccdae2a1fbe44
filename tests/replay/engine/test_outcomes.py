from datetime import timedelta

import pytest
from django.utils import timezone

from errors.base.core.problems import Conflict
from errors.logs.models import LogRecovery
from replay.jobs.control import send_again
from replay.models import Attempt, Item
from replay.operations.decisions import dismiss, mark_applied, undismiss
from replay.operations.editing import Edit, edit_operation, undo_edits
from replay.overview import overview
from tests.support.logs import add_log
from tests.support.replaying import add_target, counts, operation_of, preview, replay, send_all, start
from tests.support.target import LedgerTarget, Reply, redirect, refusing_url

SET = Edit(patch=b'[{"op": "set", "path": "/n", "value": 2}]')


@pytest.mark.parametrize(
    ("reply", "state", "sends"),
    [
        (Reply(204), "delivered", 1),
        (Reply(429), "delivered", 2),
        (Reply(503, headers={"Retry-After": "1"}), "delivered", 2),
        (Reply(503), "in_doubt", 1),
        (Reply(500, {"error_code": "ERR-000"}), "in_doubt", 1),
        (Reply(422), "rejected", 1),
        (Reply(hang=True), "in_doubt", 1),
        (Reply(drop=True), "in_doubt", 1),
        (Reply(drip=0.1, drip_head=True), "in_doubt", 1),
        (Reply(body=b"x" * 100, drip=0.1), "delivered", 1),
    ],
)
def test_a_target_that_does_not_deduplicate_gets_again_only_what_it_did_not_apply(
    actor, application, service, reply, state, sends
):
    add_target(actor, service.url, timeout_seconds=1)
    service.queue(reply)
    log = add_log(application)

    job = replay(actor, [log])

    assert (counts(job), operation_of(log).state, len(service.requests)) == ({state: 1}, state, sends)
    assert sum(overview(application).outcomes.values()) == sends


def test_a_target_that_deduplicates_gets_the_same_key_and_body_until_it_answers(actor, application):
    with LedgerTarget(deduplicate=True) as service:
        add_target(actor, service.url, idempotent=True)
        service.queue(Reply(drop=True), Reply(500))

        job = replay(actor, [add_log(application)])

    assert (counts(job), len(service.applied)) == ({"delivered": 1}, 1)
    assert len({(each.headers["Idempotency-Key"], each.body) for each in service.requests}) == 1
    assert [each.headers["X-Replay-Attempt"] for each in service.requests] == ["1", "2", "3"]


def test_a_key_older_than_the_targets_memory_protects_nothing(actor, application, service):
    add_target(actor, service.url, idempotent=True)
    service.queue(Reply(500))
    log = add_log(application, idempotency_key="k-1", timestamp=timezone.now() - timedelta(hours=25))

    assert counts(replay(actor, [log])) == {"in_doubt": 1}
    assert [each.headers["Idempotency-Key"] for each in service.requests] == ["k-1"]


@pytest.mark.parametrize("later", [Reply(422), Reply(429)])
def test_doubt_survives_any_later_ending_but_a_delivery(actor, application, service, later):
    add_target(actor, service.url, idempotent=True, max_attempts=2)
    service.queue(Reply(500), later)
    log = add_log(application)

    assert counts(replay(actor, [log])) == {"in_doubt": 1}
    operation = operation_of(log)
    with pytest.raises(Conflict):
        edit_operation(actor, operation.pk, SET)
    dismiss(actor, [operation.pk], "noise")
    undismiss(actor, [operation.pk], "it matters after all")
    assert preview(actor, [log]).summary["skipped"] == {"in_doubt": 1}
    assert LogRecovery.objects.get().state == "in_doubt"


def test_a_code_is_retried_while_the_live_release_says_that_it_rolls_back(
    actor, application, service, publish
):
    add_target(actor, service.url)
    service.queue(*[Reply(500, {"error_code": "ERR-702"})] * 2)
    assert counts(replay(actor, [add_log(application)])) == {"delivered": 1}

    job = start(actor, [add_log(application)])
    publish("ERR-702", rolls_back=False)
    service.queue(Reply(500, {"error_code": "ERR-702"}))
    send_all()

    assert counts(job) == {"in_doubt": 1}


def test_what_was_never_sent_fails_after_the_last_attempt(actor, application):
    with refusing_url() as url:
        add_target(actor, url, max_attempts=3)
        job = replay(actor, [add_log(application)])

    assert counts(job) == {"failed": 1}
    assert list(Attempt.objects.values_list("kind", flat=True)) == ["refused"] * 3


def test_retry_after_is_obeyed(actor, application, service):
    add_target(actor, service.url)
    service.queue(Reply(429, headers={"Retry-After": "600"}))
    start(actor, [add_log(application)])

    send_all(hurry=False, until=Attempt.objects.filter(outcome="retry").exists)

    assert Item.objects.get().due_at == Attempt.objects.get().finished_at + timedelta(seconds=600)


def test_no_logged_value_leads_anywhere_but_the_allowed_paths(actor, application, service):
    with LedgerTarget() as other:
        add_target(actor, f"{service.url}/base", allowed_paths=["/orders/*"])
        host = other.url.removeprefix("http://")
        refused = [
            f"//{host}/orders/1",
            f"@{host}/orders/1",
            "/orders/../admin",
            "/orders/%2e%2e/admin",
            "/admin",
        ]
        logs = [add_log(application, endpoint=each) for each in [*refused, f"{other.url}/orders/1"]]
        logs.append(
            add_log(
                application, endpoint="/orders/2", user_id="u\r\nX-Admin: 1", correlation_id="c\r\nX-Admin: 1"
            )
        )
        service.script = lambda received: redirect(f"{other.url}/orders/1")

        assert counts(replay(actor, logs)) == {"skipped": 5, "rejected": 2}

    assert other.connections == 0
    assert sorted(each.target for each in service.requests) == ["/base/orders/1", "/base/orders/2"]
    assert not any("X-Admin" in each.headers for each in service.requests)


def test_a_person_settles_doubt_either_way(actor, application, service):
    add_target(actor, service.url)
    service.queue(Reply(500), Reply(500))
    applied, lost = add_log(application), add_log(application)
    job = replay(actor, [applied, lost])

    mark_applied(actor, [operation_of(applied).pk], "The row exists")
    again = send_again(actor, [operation_of(lost).pk], "No row")
    send_all()

    assert (counts(job), counts(again)) == ({"delivered": 1, "failed": 1}, {"delivered": 1})
    assert [each.body for each in service.requests[2:]] == [bytes(lost.payload)]
    assert set(LogRecovery.objects.values_list("state", flat=True)) == {"recovered"}


def test_an_edit_gets_a_new_key_keeps_secrets_and_can_be_undone(actor, application, service):
    add_target(actor, service.url)
    service.script = lambda received: Reply(422)
    log = add_log(application, raw_payload=b'{"n": 1, "password": "hunter2-x"}', idempotency_key="k-1")
    operation = operation_of(log)

    edit_operation(actor, operation.pk, Edit(text=bytes(log.payload).replace(b"1", b"1.10")))
    replay(actor, [log])
    undo_edits(actor, operation.pk)
    replay(actor, [log])

    edited, original = service.requests
    assert edited.body == b'{"n": 1.10, "password": "hunter2-x"}'
    assert original.body == b'{"n": 1, "password": "hunter2-x"}'
    assert edited.headers["Idempotency-Key"] != original.headers["Idempotency-Key"] == "k-1"
