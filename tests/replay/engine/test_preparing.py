"""A preview is prepared in steps, and each task goes on from where the last one stopped."""

from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from errors.logs.models import LogRecovery
from replay.jobs import export, preparing, selections
from replay.jobs.previews import INLINE_SECONDS, has_unattended_previews, preview_job
from replay.jobs.selections import Selection
from replay.models import Item, Job
from replay.operations.folding import catch_up
from replay.tasks import prepare
from tests.support.replaying import add_failures, add_target

COUNT = 11


@pytest.fixture
def logs(actor, application, monkeypatch):
    """Each task has time for one small step."""
    monkeypatch.setattr(selections, "BATCH", 3)
    monkeypatch.setattr(preparing, "TURN_SECONDS", 0)
    add_target(actor, "http://127.0.0.1:9000")
    logs = add_failures(application, COUNT, message="the oven is cold")
    catch_up()
    return logs


def operations_of(logs):
    return sorted(LogRecovery.objects.filter(log__in=logs).values_list("operation_id", flat=True))


def finish(job):
    """How many logs had been found before each task."""
    found = []
    while job.state == "preparing":
        assert len(found) < 10, "It does not get any further."
        found.append(job.logs)
        prepare()
        job.refresh_from_db()
    return found


def assert_holds(job, logs):
    items = Item.objects.filter(job=job).values_list("operation_id", flat=True)
    assert sorted(items) == operations_of(logs)
    assert (job.logs, job.total, job.summary["to_send"]) == (len(logs),) * 3


@pytest.mark.parametrize("kind", ["filter", "words", "log_ids", "operations", "operation_ids"])
def test_each_task_collects_further_and_what_arrives_meanwhile_stays_out(actor, application, logs, kind):
    selection = {
        "filter": Selection(filter={}),
        "words": Selection(filter={"q": "oven"}),
        "log_ids": Selection(log_ids=[log.pk for log in logs]),
        "operations": Selection(operations={"state": "open"}),
        "operation_ids": Selection(operation_ids=operations_of(logs)),
    }[kind]
    job = preview_job(actor, selection, wait_seconds=0)
    # They happened at the same times, so they lie in the part that is yet to be searched.
    add_failures(application, 4, users="late", message="the oven is cold", timestamp=logs[2].timestamp)
    catch_up()

    found = finish(job)

    assert found[0] == 3 < found[1] < COUNT
    assert_holds(job, logs)


def test_a_limit_counts_across_tasks(actor, logs):
    job = preview_job(actor, Selection(filter={"limit": "7"}), wait_seconds=0)
    finish(job)
    assert_holds(job, logs[-7:])


def test_a_search_that_finds_nothing_for_long_moves_on_and_shows_how_far(actor, application, logs, signed_in):
    newer = add_failures(application, 7, users="other", message="the fridge is warm")
    catch_up()
    job = preview_job(actor, Selection(filter={"q": "-warm"}), wait_seconds=0)
    page = signed_in("operator").get(f"/admin/replay/jobs/{job.pk}/")

    assert page.context["progress"].searched_to == newer[-3].timestamp
    assert "Searched back to" in page.text
    assert finish(job)[:2] == [0, 0]
    assert_holds(job, logs)


def test_the_api_shows_how_far_a_preview_has_come(actor, api, logs, monkeypatch):
    monkeypatch.setattr(preparing, "BATCH", 6)
    job, client, seen = preview_job(actor, Selection(filter={}), wait_seconds=0), api("operator"), []
    for _ in range(7):
        shown = client.get(f"/api/v1/replay-jobs/{job.pk}").json()
        seen.append(shown["preparing"] and (*shown["preparing"].values(), shown["percent"]))
        prepare()

    assert seen[0][:3] == (3, 3, 0)
    assert abs(datetime.fromisoformat(seen[0][3]) - logs[-3].timestamp) < timedelta(milliseconds=1)
    assert seen[4:] == [(COUNT, COUNT, 6, None, 54.5), (COUNT, COUNT, COUNT, None, 100), None]


def test_jobs_that_were_collected_in_turns_list_and_report_only_their_own(actor, api, logs, monkeypatch):
    monkeypatch.setattr(export, "REPORT_BATCH", 2)
    wanted = [logs[:7], logs[4:]]
    jobs = [
        preview_job(actor, Selection(log_ids=[log.pk for log in each]), wait_seconds=0) for each in wanted
    ]
    for job in jobs:
        finish(job)
    Item.objects.filter(operation_id__in=operations_of(logs[::3])).update(state="skipped")

    for job, own in zip(jobs, wanted, strict=True):
        address, client = f"/api/v1/replay-jobs/{job.pk}", api("operator")
        listed = [item["id"] for item in client.get(f"{address}/operations").json()["results"]]
        lines = b"".join(client.get(f"{address}/report").streaming_content).splitlines()[1:]
        assert listed[::-1] == [int(line.split(b",")[0]) for line in lines] == operations_of(own)


@pytest.mark.parametrize(("parameters", "count"), [({}, COUNT), ({"limit": "7"}, 7)])
def test_a_job_half_collected_before_there_were_cursors_is_finished(actor, logs, parameters, count):
    job = preview_job(actor, Selection(filter=parameters), wait_seconds=0)
    Job.objects.update(collected_to="")
    finish(job)
    assert_holds(job, logs[-count:])


@pytest.mark.parametrize(("owner", "name"), [(selections, "_step_of_logs"), (preparing, "Checker")])
def test_a_caller_that_waits_gets_its_preview_though_a_worker_joins_in(actor, logs, monkeypatch, owner, name):
    real = getattr(owner, name)

    def let_a_worker_take_a_step(*arguments):
        monkeypatch.setattr(owner, name, real)
        preparing.prepare_waiting(stopping=lambda: True)
        return real(*arguments)

    monkeypatch.setattr(owner, name, let_a_worker_take_a_step)
    job = preview_job(actor, Selection(filter={}), wait_seconds=float("inf"))

    assert job.state == "preview"
    assert_holds(job, logs)


@pytest.mark.parametrize(
    ("age_seconds", "is_unattended"), [(0, False), (INLINE_SECONDS + 1, True), (-3600, True)]
)
def test_the_sweep_leaves_a_preview_to_its_request_for_a_moment(actor, logs, age_seconds, is_unattended):
    job = preview_job(actor, Selection(filter={}), wait_seconds=0)
    Job.objects.filter(pk=job.pk).update(created_at=timezone.now() - timedelta(seconds=age_seconds))

    assert has_unattended_previews() is is_unattended
