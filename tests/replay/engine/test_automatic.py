from datetime import timedelta

import pytest
from django.utils import timezone

from errors.logs.models import Source
from replay.jobs.automatic import run_automatic
from replay.models import Job
from replay.operations.display import details_of
from replay.pausing import pause_everything, resume_automatic
from replay.targets.changes import change_target
from tests.support.logs import add_log, add_logs, record
from tests.support.replaying import add_failures, add_target, counts, operation_of, send_all, start
from tests.support.target import Reply


@pytest.fixture
def target(actor, service, publish):
    publish("ERR-702", replay_policy="automatic")
    return add_target(actor, service.url, automatic=True, idempotent=True, max_attempts=1)


def run(**later):
    run_automatic(now=timezone.now() + timedelta(**later))
    send_all()


@pytest.mark.parametrize(
    ("log", "settings", "reason"),
    [
        ({}, {}, ""),
        ({"error_code": "ERR-000"}, {}, "manual_policy"),
        ({}, {"automatic": False}, "no_consent"),
        ({}, {"idempotent": False}, "not_idempotent"),
        ({"idempotency_key": ""}, {}, "no_key"),
        ({"idempotency_key": "заказ-1"}, {}, "no_key"),
        ({"idempotency_key": ""}, {"waived_codes": ["702"]}, ""),
        ({}, {"idempotency_window_hours": 1}, "key_forgotten"),
        ({}, {"automatic_max_age_hours": 1}, "too_old"),
    ],
)
def test_it_needs_policy_consent_and_the_clients_key(
    actor, application, service, target, log, settings, reason
):
    change_target(actor, target.pk, settings)
    fields = {"idempotency_key": "k", "timestamp": timezone.now() - timedelta(hours=2)} | log
    operation = operation_of(add_log(application, **fields))

    assert details_of(application, operation).not_automatic == reason
    run()
    assert len(service.requests) == Job.objects.count() == (0 if reason else 1)


def test_imported_history_starts_nothing(application, service, target):
    [log] = add_logs(application, [record(idempotency_key="k")], source=Source.FILE)
    operation_of(log)
    run()
    assert service.requests == []


def test_a_failure_that_is_logged_again_backs_off_and_ends_at_the_age_limit(application, service, target):
    service.script = lambda received: Reply(429)
    operation_of(add_log(application, idempotency_key="k"))
    sends = []
    for hours in (0, 0.5, 1.1, 25):
        run(hours=hours)
        operation_of(
            add_log(application, idempotency_key="k", replay_id=service.requests[0].headers["X-Replay-Id"])
        )
        sends.append(len(service.requests))

    assert sends == [1, 1, 2, 2]


def test_it_waits_for_the_probe_to_start_and_to_resume(actor, application, service, target):
    change_target(actor, target.pk, {"health_path": "/health", "waived_codes": ["ERR-702"]})
    operation_of(add_failures(application, 30)[0])
    service.script = lambda received: Reply(503)
    run()
    assert not Job.objects.exists()

    service.script = lambda received: Reply(200 if received.target == "/health" else 429)
    run(minutes=2)
    assert Job.objects.get().state == "paused"
    service.script = lambda received: Reply()
    run(minutes=4)

    assert counts(Job.objects.get()) == {"failed": 10, "delivered": 20}


def test_a_restore_stops_everything_until_an_admin_resumes(actor, application, service, target):
    job = start(actor, [add_log(application, user_id="usr_2")])
    operation_of(add_log(application, idempotency_key="k"))

    pause_everything("Restored from a backup")
    run()
    assert (counts(job), job.state, service.requests) == ({"pending": 1}, "paused", [])
    resume_automatic(actor, target.pk)
    run()

    assert [each.headers["Idempotency-Key"] for each in service.requests] == ["k"]
