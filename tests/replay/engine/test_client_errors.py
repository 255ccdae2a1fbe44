"""Client errors and caught exceptions are logged, and are no lost work."""

from datetime import timedelta

import pytest
from django.utils import timezone

from errors.console.logs.templatetags.console import state_badge
from errors.logs.models import ErrorLog, LogSeries
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import KeptRequest
from replay.retention import hold
from tests.support.logs import add_log
from tests.support.replaying import add_target, counts, operation_of, preview, replay, skipped

INVALID = {"stage": "validation", "http_status": 400, "error_code": "ERR-701"}
LIMITED = {"stage": "declined", "http_status": 429, "error_code": "", "exception_class": "Throttled"}


def test_none_is_held_and_only_one_with_a_code_can_be_sent(actor, application, service):
    add_target(actor, service.url)
    kinds = [INVALID, INVALID | {"stage": "declined"}, LIMITED, {"stage": "caught"}]
    logs = [add_log(application, **each) for each in kinds]

    assert {operation_of(log).state for log in logs} == {"nothing_lost"}
    job = replay(actor, logs)
    assert (counts(job)["delivered"], skipped(job)) == (2, {"declined": 1, "caught": 1})

    more = [operation_of(add_log(application, **each)) for each in kinds]
    now = timezone.now()
    while hold(now - timedelta(days=1), now + timedelta(days=1)):
        pass
    assert (len(more), KeptRequest.objects.count()) == (4, 0)


@pytest.mark.parametrize(
    ("parameters", "patch", "sent"),
    [
        ({"service_name": "food_fastapi"}, None, 1),
        ({"service_name": "food_fastapi"}, b'[{"op": "add", "path": "/n", "value": 1}]', 1),
        ({"user_id": "usr_2"}, None, 0),
        ({"user_id": "usr_2"}, b'[{"op": "add", "path": "/n", "value": 1}]', 1),
        ({"error_code": "ERR-701,ERR-702"}, None, 2),
        ({"q": "code:ERR-701"}, None, 1),
    ],
)
def test_the_replay_of_an_outage_leaves_out_client_errors(
    actor, application, service, parameters, patch, sent
):
    add_target(actor, service.url)
    add_log(application)
    add_log(application, user_id="usr_2", **INVALID)

    job = preview_job(actor, Selection(filter=parameters), patch=patch, wait_seconds=60)

    assert counts(job).get("pending", 0) == sent
    assert set(skipped(job)) <= {"client_error"}


def test_a_retry_that_is_turned_away_changes_nothing_about_the_lost_work(application):
    lost = add_log(application, idempotency_key="k", raw_payload={"n": 1})
    reused = add_log(application, idempotency_key="k", raw_payload={"n": 2}, **LIMITED | {"http_status": 422})

    operation = operation_of(lost)

    assert (operation.state, operation.log_id, operation.error_codes) == ("open", lost.pk, ["ERR-702"])
    assert operation_of(reused) != operation


def test_client_errors_count_in_the_metrics_and_only_those_with_a_code_can_alert(api, application):
    logs = [add_log(application, **each) for each in (INVALID, LIMITED, {"stage": "caught"})]

    report = api().get("/api/v1/metrics/report-success-rate/report").json()

    assert report["figures"]["failures"] == 2
    assert [LogSeries.objects.get(pk=log.series_id).is_noise for log in logs] == [False, True, False]


def test_the_list_gives_a_log_the_state_that_its_page_does(application):
    logs = [add_log(application, **INVALID), add_log(application, raw_payload=None, payload_omitted="Big.")]
    labels = [operation_of(log).get_state_display() for log in logs]

    assert labels == ["Nothing to recover", "Not replayable"]
    for log, label in zip(logs, labels, strict=True):
        assert label in state_badge(ErrorLog.objects.get(pk=log.pk))


def test_a_client_error_after_a_commit_is_in_doubt(application):
    assert operation_of(add_log(application, applied="maybe", **LIMITED)).state == "in_doubt"


def test_a_caller_that_caught_the_failure_does_not_hold_back_its_call(actor, application, service):
    add_target(actor, service.url)
    call = add_log(application, correlation_id="tap", caller="orders")
    add_log(application, correlation_id="tap", service_name="orders", stage="caught", raw_payload=None)

    assert counts(preview(actor, [call])) == {"pending": 1}
