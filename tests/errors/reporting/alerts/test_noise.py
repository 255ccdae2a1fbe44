"""Environments, noise and bursts: who is woken, and how often."""

from datetime import timedelta

import pytest
from django.utils import timezone

from errors.console.groups.actions import resolve
from errors.console.groups.listing import state_counts
from errors.reporting.alerts.models import Alert
from errors.reporting.alerts.rules import add_threshold
from errors.reporting.metrics.editing import change_metric, create_metric
from replay.operations.folding import catch_up
from tests.errors.reporting.metrics.scenario import attempt, reading
from tests.support.logs import add_log, add_logs, record

BARE = {"error_code": None, "exception_class": None}


def burst(application, count=40, **fields):
    return add_logs(application, [record(user_id=f"usr_{n % 7}", **fields) for n in range(count)])


@pytest.fixture
def for_minutes(work, later):
    def run(minutes, step=2):
        for _ in range(0, minutes, step):
            work()
            later(minutes=step)

    return run


@pytest.fixture
def known(application, work):
    """known(error_code=...) gives the id of a group that last failed an hour ago."""

    def add(**fields):
        log = add_log(application, timestamp=timezone.now() - timedelta(hours=1), **fields)
        work()
        Alert.objects.all().delete()
        return log.group_id

    return add


def test_a_channel_hears_production_unless_it_asks_for_more(application, known, slack, work, later):
    known(error_code="ERR-801")
    on_call, testers = slack("/on-call"), slack("/testers", environments=["Staging"])
    everything = slack("/all", environments=["*"])
    for environment in ("staging", "prod", "eu-1"):
        add_log(application, environment=environment)
        work()
        later(minutes=5)

    def environments(channel):
        return [text.split(" · users")[0].rpartition(" · ")[2] for text in channel.heard()]

    assert environments(on_call) == ["production", "eu-1"]
    assert environments(testers) == ["staging"]
    assert environments(everything) == ["staging", "production", "eu-1"]


def test_an_application_that_is_all_staging_is_heard(application, slack, work):
    channel = slack()
    add_log(application, environment="staging")

    work()

    assert len(channel.heard()) == 1


def test_a_burst_in_staging_pages_nobody_and_is_listed(actor, known, slack, for_minutes, signed_in):
    known()
    channel = slack()
    burst(actor.application, environment="staging")

    for_minutes(2)

    assert channel.heard() == []
    assert "No channel takes alerts from staging." in signed_in("viewer").get("/admin/alerts/").text


@pytest.mark.parametrize("noise", [BARE | {"http_status": 404, "method": "GET"}, {"level": "warning"}])
def test_noise_is_counted_and_pages_nobody(application, slack, for_minutes, noise):
    channel = slack()
    burst(application, **noise)

    for_minutes(2)

    assert (channel.heard(), Alert.objects.count(), state_counts(application)["new"]) == ([], 0, 0)
    assert reading(application, "report-success-rate").figures["failures"] == 40


def test_a_scanners_paths_are_one_group_with_nothing_to_recover(application, api):
    scan = BARE | {"http_status": 404, "method": "GET", "raw_payload": ""}
    paths = ["/favicon.ico", "/robots.txt", "/.env", "/wp-login.php"]
    add_logs(application, [record(endpoint=path, message=f"GET {path} not found", **scan) for path in paths])
    add_log(application, endpoint="/orders/7", route="/orders/{id}", **scan)

    for _ in ("before they join their operations", "after"):
        assert api().get("/api/v1/error-logs?replay_state=unrecovered").json()["results"] == []
        assert {log["replay_state"] for log in api().get("/api/v1/error-logs").json()["results"]} == {
            "not_replayable"
        }
        catch_up()
    assert sorted(group["logs"] for group in api().get("/api/v1/groups").json()["results"]) == [1, 4]


@pytest.mark.parametrize(
    "fields", [BARE | {"http_status": 500}, {"http_status": 404}, {"level": "FATAL"}, {"level": "unheard-of"}]
)
def test_what_is_not_known_to_be_noise_pages(application, slack, work, fields):
    channel = slack()
    add_log(application, **fields)

    work()

    assert len(channel.heard()) == 1


def test_a_regression_a_spike_and_lost_work_wait_behind_no_new_group(actor, known, slack, work, later):
    application = actor.application
    resolve(actor, [known(error_code="ERR-801")])
    known(error_code="ERR-802")
    channel = slack()
    for n in range(12):
        add_log(application, error_code=f"READ-{n}", method="GET")
        work()
        later(minutes=1)

    for code, count in (("ERR-801", 1), ("ERR-802", 40), ("ERR-803", 1)):
        burst(application, count, error_code=code)
        work()
        assert code in channel.heard()[-1]
        later(seconds=10)


@pytest.mark.parametrize("beginning", ["New group", "Regression", "Spike"])
def test_a_burst_is_one_message_and_one_over(actor, known, slack, for_minutes, signed_in, beginning):
    if beginning != "New group":
        group_id = known()
        if beginning == "Regression":
            resolve(actor, [group_id])
    channel = slack()
    for _ in range(3):
        burst(actor.application)
        for_minutes(8, step=4)
    for_minutes(20, step=4)

    began, ended = channel.heard()
    assert f"🔴 {beginning}: ERR-702" in began
    assert "production · users: 7 · operations: 40" in began
    assert "✅ Over" in ended
    assert "users: 7 · operations: 120" in ended
    assert signed_in("viewer").get(ended.split()[-1], follow=True).context["report"].logs == 120


def test_spikes_that_began_together_have_one_over(application, known, slack, for_minutes):
    for code in ("ERR-801", "ERR-802"):
        known(error_code=code)
    channel = slack()
    burst(application, error_code="ERR-801")
    burst(application, error_code="ERR-802")
    for_minutes(6)
    burst(application, error_code="ERR-802")
    for_minutes(20)

    began, ended = channel.heard()
    assert "Spike ×2" in began
    assert "Over: Spike ×2" in ended


def test_a_channel_that_takes_only_spikes_hears_a_new_groups_burst(application, slack, work):
    channel = slack(kinds=["spike"])
    burst(application)

    work()

    assert ["🔴 Spike" in text for text in channel.heard()] == [True]


def test_a_counts_threshold_keeps_its_unit_when_attempts_come(actor, slack, for_minutes, signed_in):
    application, channel = actor.application, slack(kinds=["metric"])
    create_metric(actor, {"slug": "all", "name": "All", "kind": "count", "all_failures": True})
    add_threshold(actor, metric="all", value=3)
    burst(application, 5)
    for_minutes(2)
    attempt(application, "/ping", 100_000, at=timezone.now() - timedelta(minutes=2), service_name="another")
    burst(application, 50)
    for_minutes(6)

    assert ["Over" in text for text in channel.heard()] == [False]
    assert Alert.objects.get(kind="metric", closed_at=None).facts["value"] == 55
    success = signed_in().get("/admin/metrics/").context["cards"][0]
    assert (success.value, success.remarks) == ("99.95%", ["Failures with no attempt reported: 55"])


def test_a_costs_threshold_keeps_its_unit_when_a_price_is_set(actor, api, work):
    add_threshold(actor, metric="core-downtime-cost", value=2)
    burst(actor.application, 3, error_code="ERR-924")
    catch_up()
    change_metric(actor, "core-downtime-cost", {"cost_per_operation": "0.10", "currency": "USD"})
    work()

    assert Alert.objects.get(kind="metric").facts["value"] == 3
    wrong = api().post("/api/v1/alert-thresholds", {"metric": "mttr", "value": 1, "unit": "money"})
    assert (wrong.status_code, wrong.json()["detail"]) == (400, "unit: This metric can be read in: seconds.")


def test_a_threshold_reads_production_unless_it_names_an_environment(actor, work):
    create_metric(actor, {"slug": "all", "name": "All", "kind": "count", "all_failures": True})
    for environment in ("", "Staging", "*"):
        add_threshold(actor, metric="all", value=0, environment=environment)
    burst(actor.application, 1)
    burst(actor.application, 5, environment="staging")

    work()

    firing = Alert.objects.filter(kind="metric").values_list("environment", "facts__value")
    assert dict(firing) == {"production": 1, "staging": 5, "": 6}
