"""What was previewed is what is sent."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from errors.base.access.models import AuditEntry
from errors.base.core.problems import Conflict, Invalid
from errors.base.masking import MASK
from replay import retention
from replay.jobs import reports, reserving
from replay.jobs.changes import Contents
from replay.jobs.control import cancel_job, pause_job, preview_again, resume_job, send_again, start_job
from replay.jobs.samples import samples
from replay.models import Item, Operation, Revision
from replay.operations.editing import Edit, edit_operation, undo_edits
from replay.operations.splitting import split_operation
from replay.targets.changes import change_target
from tests.support.logs import add_log
from tests.support.replaying import (
    add_failures,
    add_target,
    counts,
    operation_of,
    preview,
    replay,
    send_all,
    start,
)
from tests.support.target import LedgerTarget, Reply

GRAMS = b'[{"op": "set", "path": "/unit", "value": "g"}]'


def run(actor, job, **options):
    start_job(actor, job.pk, **options)
    send_all()
    job.refresh_from_db()
    return job


def sent(service):
    return [(each.json(), each.headers["Idempotency-Key"]) for each in service.requests]


def reasons(job):
    return sorted(Item.objects.filter(job=job).values_list("reason", flat=True))


def keyed(application, amount, **fields):
    log = add_log(application, raw_payload={"amount": amount}, idempotency_key="k", user_id="u", **fields)
    operation_of(log)
    return log


@pytest.mark.parametrize("arrives", ["before_start", "after_start", "between_tries"])
def test_a_later_log_changes_nothing_that_a_job_sends(api, actor, application, service, arrives):
    add_target(actor, service.url)
    log = keyed(application, 10, correlation_id="first")
    job = preview(actor, [log])
    if arrives != "before_start":
        start_job(actor, job.pk)
    if arrives == "between_tries":
        service.queue(Reply(429, headers={"Retry-After": "60"}))
        send_all(hurry=False, until=lambda: reasons(job) == ["http_429"])

    later = keyed(application, 9999, correlation_id="second")
    assert operation_of(later).log_id == later.pk
    run(actor, job)

    assert counts(job) == {"delivered": 1}
    assert {(each.json()["amount"], each.headers["X-Correlation-ID"]) for each in service.requests} == {
        (10, "first")
    }
    history = api().get(f"/api/v1/operations/{operation_of(log).pk}").json()["history"]
    assert history[0]["body"].encode() == service.requests[-1].body


def test_a_frozen_log_that_was_split_off_is_not_sent_for_the_rest(actor, application, service):
    add_target(actor, service.url)
    first, newest = keyed(application, 1), keyed(application, 2)
    job = preview(actor, [first])

    split_operation(actor, operation_of(first).pk, [newest.pk])

    assert (reasons(run(actor, job)), service.requests) == (["changed_since"], [])


def test_an_edit_or_its_undoing_refuses_a_start_of_the_version_shown(actor, application, service):
    add_target(actor, service.url)
    log, unrelated = add_failures(application, 2)
    job = preview(actor, [log])
    shown = Contents.of(job).version
    edit_operation(actor, operation_of(unrelated).pk, Edit(GRAMS))
    assert Contents.of(job).version == shown

    for change in (
        lambda each: edit_operation(actor, each, Edit(GRAMS)),
        lambda each: undo_edits(actor, each),
    ):
        change(operation_of(log).pk)
        with pytest.raises(Conflict, match="has changed"):
            start_job(actor, job.pk, version=shown)
        shown = Contents.of(job).version

    assert counts(run(actor, job, version=shown)) == {"delivered": 1}


def test_an_edit_after_start_takes_the_operation_out_of_the_job(actor, application, service, monkeypatch):
    monkeypatch.setattr(reserving, "BATCH", 1)
    monkeypatch.setattr("replay.jobs.control.INLINE_SECONDS", 0)
    add_target(actor, service.url)
    reserved, unreserved, _ = logs = add_failures(application, 3)
    job = start(actor, logs)

    for log in (reserved, unreserved):
        edit_operation(actor, operation_of(log).pk, Edit(GRAMS))
    while reserving.tend_jobs():
        pass
    send_all()

    assert [each.json() for each in service.requests] == [{"n": 2}]
    assert reasons(job) == ["", "changed_since", "changed_since"]


def test_a_new_address_refuses_a_start_and_pauses_a_started_job(actor, application, service):
    target = add_target(actor, service.url)
    first, second = add_failures(application, 2)
    previewed, started = preview(actor, [first]), start(actor, [second])
    shown = Contents.of(started).version

    with LedgerTarget() as other:
        change_target(actor, target.pk, {"base_url": other.url})
        with pytest.raises(Conflict, match="address"):
            start_job(actor, previewed.pk)
        assert (run(actor, started).pause, other.requests) == ("moved", [])
        with pytest.raises(Conflict):
            resume_job(actor, started.pk, version=shown)
        resume_job(actor, started.pk)
        send_all()

    assert (len(other.requests), service.requests) == (1, [])


def test_a_header_that_the_target_adds_after_the_preview_refuses_the_start(actor, application, service):
    target = add_target(actor, service.url)
    job = preview(actor, [add_log(application)])

    change_target(actor, target.pk, {"extra_headers": ["X-Partner-Signature"]})

    with pytest.raises(Conflict, match="headers"):
        start_job(actor, job.pk)


def test_sending_untouched_requests_never_looks_for_revisions(actor, application, service):
    add_target(actor, service.url)
    start(actor, add_failures(application, 20))

    with CaptureQueriesContext(connection) as queries:
        send_all()

    assert len(service.requests) == 20
    tables = ('"replay_revision"', '"log_recovery"', '"replay_attempt"')
    assert [each["sql"] for each in queries if any(f"FROM {table}" in each["sql"] for table in tables)] == []


def test_a_wrong_fix_stays_with_its_cancelled_job(actor, application, service):
    add_target(actor, service.url)
    service.script = lambda received: Reply(422 if "unit" in received.json() else 200)
    logs = add_failures(application, 12, idempotency_key="client")
    cancel_job(actor, run(actor, preview(actor, logs, patch=GRAMS)).pk)
    assert not Operation.objects.filter(edited=True).exists()

    assert counts(replay(actor, logs)) == {"delivered": 12}

    tried, fresh = sent(service)[:10], sent(service)[10:]
    assert sorted((body["n"], len(body), key) for body, key in fresh) == [(n, 1, "client") for n in range(12)]
    assert len({key for _, key in tried} - {"client"}) == 10


def test_each_distinct_body_has_one_key_whichever_job_sends_it(actor, application, service):
    add_target(actor, service.url)
    service.script = lambda received: Reply(422)
    logs = add_failures(application, 1)
    kilos = GRAMS.replace(b'"g"', b'"kg"')

    for patch in (GRAMS, None, kilos, GRAMS, None, kilos):
        run(actor, preview(actor, logs, patch=patch))

    assert sent(service)[:3] == [sent(service)[n] for n in (3, 4, 5)]
    assert len({key for _, key in sent(service)}) == 3


@pytest.mark.parametrize("idempotent", [True, False])
def test_an_unknown_outcome_is_sent_again_with_its_fix_and_key(actor, application, service, idempotent):
    add_target(actor, service.url, idempotent=idempotent)
    log = keyed(application, 10, timestamp=timezone.now() - timedelta(days=3))
    service.queue(Reply(500))

    job = run(actor, preview(actor, [log], patch=GRAMS))
    if not idempotent:
        send_again(actor, [operation_of(log).pk], "No such row")
        send_all()
        assert (counts(job), reasons(job)) == ({"failed": 1}, ["not_applied"])

    first, second = sent(service)
    assert first == second
    assert first[0] == {"amount": 10, "unit": "g"}
    assert operation_of(log).state == "delivered"


def test_a_stored_answer_goes_under_a_new_key_only_when_a_person_says_so(api, actor, application, service):
    add_target(actor, service.url, idempotent=True, max_attempts=2)
    stored = Reply(500, headers={"Idempotent-Replayed": "true"})
    service.script = lambda received: stored if received.headers["Idempotency-Key"] == "k" else Reply()
    log, other = keyed(application, 10), add_log(application, applied="maybe")
    assert reasons(replay(actor, [log])) == ["stored_answer"]
    operator, path = api("operator"), "/api/v1/operations/send-again"
    decision = {"reason": "No such row", "new_key": True}

    assert operator.post(path, decision | {"operation_ids": [operation_of(other).pk]}).status_code == 409
    assert operator.post(path, decision | {"operation_ids": [operation_of(log).pk]}).status_code == 201
    send_all()

    assert (operation_of(log).state, operation_of(log).edited) == ("delivered", False)
    assert service.requests[-1].body == service.requests[0].body


@pytest.mark.parametrize("how", ["the_rest", "one_more_step", "same_fix_afresh"])
def test_a_fix_leaves_alone_what_was_edited_after_it_was_written(actor, application, service, how):
    add_target(actor, service.url)
    service.script = lambda received: Reply(422)
    early, late = logs = add_failures(application, 2)
    edit_operation(actor, operation_of(early).pk, Edit(text=b'{"n": 7}'))
    job = run(actor, preview(actor, logs, patch=GRAMS))
    edit_operation(actor, operation_of(late).pk, Edit(text=b'{"unit": "kg"}'))

    if how == "same_fix_afresh":
        again = preview(actor, logs, patch=GRAMS)
    else:
        again = preview_again(actor, job, patch=None if how == "the_rest" else GRAMS[:-1] + b"," + GRAMS[1:])
    run(actor, again)

    assert again.summary["notes"] == {"keeps_edit": 1}
    assert sorted((body for body, _ in sent(service)[2:]), key=len) == [{"unit": "kg"}, {"n": 7, "unit": "g"}]


def test_the_preview_counts_and_shows_the_payloads_that_lose_data(actor, application, service):
    add_target(actor, service.url)
    logs = add_failures(application, 5, raw_payload={"products": ["milk"]})
    logs += add_failures(application, 2, users="big", raw_payload={"products": ["milk", "tea", "salt"]})

    job = preview(actor, logs, patch=b'[{"op": "first", "path": "/products"}]')

    assert reports.preview_figures(job)["loses_data"] == 2
    assert [("salt" in each.body, each.note) for each in samples(job)] == [
        (True, "fix_drops_items"),
        (False, ""),
        (False, ""),
    ]


def test_each_attempt_shows_its_body_and_the_audit_log_each_diff_until_retention(
    api, actor, application, service
):
    add_target(actor, service.url)
    service.queue(Reply(422), Reply(422), Reply(422))
    log = add_log(application, raw_payload=b'{"n": 0, "password": "hunter2-x"}')
    operator, path = api("operator"), f"/api/v1/operations/{operation_of(log).pk}"

    replay(actor, [log])
    run(actor, preview(actor, [log], patch=b'[{"op": "set", "path": "/n", "value": 1}]'))
    for n, more in ((2, {"reason": "Asked the user"}), (3, {})):
        patch = [{"op": "set", "path": "/n", "value": n}]
        assert operator.post(f"{path}/edit", {"patch": patch, **more}).status_code == 200
        replay(actor, [log])

    history = operator.get(path).json()["history"][::-1]
    assert [(each["body"], each["idempotency_key"]) for each in history] == [
        (each.body.decode().replace("hunter2-x", MASK), each.headers["Idempotency-Key"])
        for each in service.requests
    ]
    assert [each.json()["n"] for each in service.requests] == [0, 1, 2, 3]
    edits = AuditEntry.objects.filter(action="operation.edit").order_by("id")
    assert edits[0].reason == "Asked the user"
    assert {'-   "n": 2,', '+   "n": 3,', f'    "password": "{MASK}"'} < set(edits[1].after["diff"])

    while retention.expire(timezone.now() + timedelta(days=1)):
        pass
    assert not Revision.objects.exists()
    assert [each.after.get("diff") for each in edits.all()] == [None, None]


def test_a_start_time_that_has_passed_is_refused(actor, application, service):
    add_target(actor, service.url)
    job = preview(actor, [add_log(application)])

    with pytest.raises(Invalid, match="has passed"):
        start_job(actor, job.pk, start_at=timezone.now() - timedelta(hours=1))

    assert pause_job(actor, start_job(actor, job.pk, start_at=timezone.now()).pk).state == "paused"
