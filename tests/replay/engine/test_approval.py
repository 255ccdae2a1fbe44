"""A second person, and what a person holds back."""

import pytest
from django.contrib.auth.models import User
from rest_framework.test import APIClient

from errors.base.access.actors import person_actor
from errors.base.access.keys import create_key, key_actor
from errors.base.access.models import AuditEntry
from errors.base.core.problems import Conflict, Forbidden
from replay.delivery.recording import Sent
from replay.delivery.turns import take_turn
from replay.jobs.approving import approve_job
from replay.jobs.automatic import run_automatic
from replay.jobs.control import cancel_job, pause_job, resume_job, send_again, start_job
from replay.models import Item, Job, Target
from replay.operations.decisions import mark_not_applied
from replay.operations.display import details_of
from replay.operations.editing import Edit, approve_edit, edit_operation
from replay.operations.rules import Rules
from replay.targets.changes import change_target
from replay.targets.health import probe_targets
from replay.transport.outcomes import Outcome, Result
from tests.support.logs import add_log
from tests.support.replaying import add_failures, add_target, counts, operation_of, preview, send_all, start
from tests.support.target import Reply

EDIT = Edit(text=b'{"n": 5}')


@pytest.fixture
def people(application):
    return [person_actor(User.objects.create_superuser(name), application) for name in ("anna", "boris")]


@pytest.fixture
def automatic(actor, service, publish):
    publish("ERR-702", replay_policy="automatic")
    return add_target(actor, service.url, automatic=True, waived_codes=["ERR-702"])


def next_automatic_run():
    Target.objects.update(automatic_ran_at=None)
    run_automatic()


def test_a_job_starts_only_once_someone_else_has_approved_it(api, actor, application, service):
    add_target(actor, service.url, needs_approval=True)
    author, second = api("operator"), api("operator")
    job = author.post("/api/v1/replay-jobs", {"log_ids": [add_log(application).pk]}).json()
    path = f"/api/v1/replay-jobs/{job['id']}"
    assert job["approval"] == {"needed": True, "approved_by": None, "approved_at": None}

    assert [client.post(f"{path}/start").status_code for client in (author, second)] == [409, 409]
    assert author.post(f"{path}/approve").status_code == 403
    assert second.post(f"{path}/approve", {"version": "another"}).status_code == 409
    approver = second.post(f"{path}/approve", {"version": job["version"]}).json()["approval"]["approved_by"]
    assert author.post(f"{path}/start").json()["approval"]["approved_by"] == approver
    send_all()

    assert len(service.requests) == 1
    assert AuditEntry.objects.get(action="job.approve").actor == approver


def test_a_key_counts_as_the_person_who_made_it(people, application, service):
    anna, boris = people
    add_target(anna, service.url, needs_approval=True)
    hers = key_actor(create_key(anna, role="admin")[1])
    its = key_actor(create_key(hers, role="operator")[1])
    his = create_key(boris, role="operator")[1]
    logs = [add_log(application)]

    for author, approver in ((anna, hers), (hers, anna), (its, anna), (hers, its)):
        with pytest.raises(Forbidden):
            approve_job(approver, preview(author, logs).pk)

    client = APIClient(headers={"Authorization": f"Bearer {his}"})
    assert client.post(f"/api/v1/replay-jobs/{preview(its, logs).pk}/approve").status_code == 200


def test_an_edit_voids_the_approval_and_nobody_approves_their_own(people, application, service):
    anna, boris = people
    add_target(anna, service.url, needs_approval=True)
    logs = add_failures(application, 2)
    hers, his = (operation_of(log).pk for log in logs)
    job = approve_job(boris, preview(anna, logs).pk)

    edit_operation(anna, hers, EDIT)
    edit_operation(boris, his, EDIT)
    with pytest.raises(Conflict, match="second person"):
        start_job(anna, job.pk)
    for refused in (lambda: approve_job(boris, job.pk), lambda: approve_edit(boris, his)):
        with pytest.raises(Forbidden):
            refused()
    approve_edit(anna, his)
    approve_job(boris, job.pk)
    start_job(anna, job.pk)
    send_all()

    assert [each.json() for each in service.requests] == [{"n": 5}] * 2


def test_a_new_address_or_a_new_demand_stops_a_started_job_until_it_is_approved(people, application, service):
    anna, boris = people
    target = add_target(anna, service.url)
    job = start(anna, [add_log(application)])
    change_target(anna, target.pk, {"needs_approval": True})
    send_all()
    assert Job.objects.get().pause == "approval"
    approve_job(boris, job.pk)
    change_target(anna, target.pk, {"base_url": f"{service.url}/v2"})

    with pytest.raises(Conflict, match="second person"):
        resume_job(anna, job.pk)
    assert service.requests == []
    approve_job(boris, job.pk)
    resume_job(anna, job.pk)
    send_all()

    assert [each.target[:3] for each in service.requests] == ["/v2"]


def test_automatic_replay_waits_for_each_edits_approval(api, people, application, service, automatic):
    anna, _ = people
    change_target(anna, automatic.pk, {"needs_approval": True})
    edited, _ = logs = add_failures(application, 2)
    operation_id, second = operation_of(edited).pk, api("operator")
    path = f"/api/v1/operations/{operation_id}"
    edit_operation(anna, operation_id, Edit(text=b'{"n": 4}'))
    approve_edit(people[1], operation_id)
    edit_operation(anna, operation_id, EDIT)

    next_automatic_run()
    send_all()
    assert [operation_of(log).state for log in logs] == ["open", "delivered"]
    assert details_of(application, operation_of(edited)).not_automatic == "edit_not_approved"
    assert second.post(f"{path}/approve", {"revision": 1}).status_code == 409
    assert second.post(f"{path}/approve", {"revision": 2}).json()["edit"]["awaits_approval"] is False
    next_automatic_run()
    send_all()

    assert [each.json() for each in service.requests] == [{"n": 1}, {"n": 5}]


def test_an_automatic_job_checks_an_edits_approval_when_it_sends(actor, application, service, automatic):
    edit_operation(actor, operation_of(add_log(application)).pk, EDIT)
    next_automatic_run()

    change_target(actor, automatic.pk, {"needs_approval": True})
    send_all()

    assert (Item.objects.get().reason, service.requests) == ("edit_not_approved", [])


def test_send_again_waits_for_a_second_person(people, application, service, automatic):
    anna, boris = people
    change_target(anna, automatic.pk, {"needs_approval": True})
    service.queue(Reply(500))
    operation_id = operation_of(add_log(application)).pk
    next_automatic_run()
    send_all()

    job = send_again(anna, [operation_id], "No such row")
    next_automatic_run()
    send_all()
    assert (job.state, len(service.requests)) == ("preview", 1)
    start_job(boris, approve_job(boris, job.pk).pk)
    send_all()

    assert counts(job) == {"delivered": 1}


@pytest.mark.parametrize("how", ["not_applied", "cancelled", "paused_and_cancelled"])
def test_what_a_person_stopped_stays_unsent_until_a_person_sends_it(
    actor, application, service, automatic, how
):
    log = add_log(application)
    operation_id = operation_of(log).pk
    next_automatic_run()
    if how == "not_applied":
        service.queue(Reply(500))
        send_all()
        mark_not_applied(actor, [operation_id], "No such row")
    else:
        if how == "paused_and_cancelled":
            pause_job(actor, Job.objects.get().pk)
        cancel_job(actor, Job.objects.get().pk)

    next_automatic_run()
    assert Job.objects.count() == 1
    assert details_of(application, operation_of(log)).not_automatic == "kept_back"

    start(actor, [log])
    send_all()
    assert (operation_of(log).state, operation_of(log).kept_back) == ("delivered", False)


def test_a_fix_that_fails_does_not_hand_the_original_to_automatic_replay(
    actor, application, service, automatic
):
    change_target(actor, automatic.pk, {"max_attempts": 1})
    service.queue(Reply(429))
    log = add_log(application)
    cancel_job(actor, start(actor, [log]).pk)

    start_job(actor, preview(actor, [log], patch=b'[{"op": "set", "path": "/unit", "value": "g"}]').pk)
    send_all()
    next_automatic_run()

    assert (operation_of(log).state, Job.objects.filter(automatic=True).count()) == ("failed", 0)


def test_a_cancellation_also_holds_what_was_in_flight_but_a_discarded_preview_holds_nothing(
    actor, application, service, automatic
):
    log = add_log(application)
    cancel_job(actor, preview(actor, [log]).pk)
    next_automatic_run()
    job = Job.objects.get(automatic=True)
    [claim] = take_turn(Rules(application), automatic.pk, []).claims

    cancel_job(actor, job.pk)
    take_turn(Rules(application), automatic.pk, [Sent(claim.attempt, Result(outcome=Outcome.RETRY))])
    next_automatic_run()

    assert (counts(job), Job.objects.filter(automatic=True).count()) == ({"cancelled": 1}, 1)


@pytest.mark.parametrize("reason", ["unhealthy", "job_paused"])
def test_no_automatic_replay_is_promised_while_something_stops_it(
    signed_in, actor, application, service, automatic, reason
):
    operation_of(add_log(application))
    next_automatic_run()
    operation, promise = operation_of(add_log(application)), "It will be replayed automatically."
    admin, address = signed_in(), f"/admin/replay/operations/{operation.pk}/"
    assert promise in admin.get(address).text

    if reason == "unhealthy":
        service.stop()
        probe_targets([automatic])
    else:
        pause_job(actor, Job.objects.get().pk)

    page = admin.get(address)
    assert (promise in page.text, page.context["details"].not_automatic) == (False, reason)
