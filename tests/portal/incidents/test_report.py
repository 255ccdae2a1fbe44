from datetime import timedelta

import pytest
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from errors.console.groups.actions import add_note, resolve
from errors.console.groups.tasks import follow_groups
from errors.reporting.alerts.channels import add_channel
from errors.reporting.alerts.tasks import alert_on_groups, send_alerts
from errors.reporting.metrics.editing import change_metric
from portal.incidents import markdown, scope
from portal.incidents.report import report_on
from replay.operations.decisions import dismiss
from replay.operations.folding import catch_up
from tests.errors.privacy.test_with_replay import expire, expired_log
from tests.replay.engine.test_successes import ago, fail, report, success
from tests.support.logs import add_log
from tests.support.replaying import add_target, operation_of, replay
from tests.support.target import LedgerTarget, Reply

REPORT = "/api/v1/incident-report"
CODE = {"error_code": "ERR-924"}


@pytest.fixture
def service():
    with LedgerTarget() as server:
        yield server


@pytest.fixture
def incident(actor, service):
    """Nine operations of eight users in production, which end in every way, and one in staging."""
    application = actor.application
    add_target(actor, service.url)
    change_metric(actor, "core-downtime-cost", {"cost_per_operation": "150.5", "currency": "RUB"})

    def failure(user, **fields):
        return fail(application, user_id=f"private-{user}", message="private words", **CODE | fields)

    replayed = [failure("anna", timestamp=ago(minutes=40)), failure("anna"), failure("boris")]
    failure("retrier")
    failure("reader", method="GET", raw_payload=None)
    failure("waiting")
    failure("waiting", raw_payload=b"[]")
    failure("doubtful", applied="maybe")
    failure("uncaptured", raw_payload=None)
    dismiss(actor, [operation_of(failure("dismissed")).pk], "a test order")
    failure("tester", environment="staging")
    report(application, success(ago(minutes=29), user_id="private-retrier"))
    replay(actor, replayed)
    follow_groups()
    return replayed[0]


def test_a_viewer_reads_what_became_of_every_operation_and_the_cost(api, incident):
    found = api("viewer").get(REPORT, {"group": incident.group_id, "environment": "production"}).json()

    assert {name: count for name, count in found["outcomes"].items() if count} == {
        "recovered_by_replay": 2,
        "recovered_by_users": 1,
        "nothing_lost": 1,
        "waiting": 2,
        "in_doubt": 1,
        "not_replayable": 1,
        "dismissed": 1,
    }
    assert [found[name] for name in ("logs", "operations", "users")] == [10, 9, 8]
    assert (found["still_lost"], found["users_with_lost_work"]) == (5, 4)
    [cost] = [each for each in found["costs"] if each["metric"] == "core-downtime-cost"]
    assert (cost["failed"], cost["recovered"], cost["lost"]) == ("1354.50", "451.50", "903.00")
    metric = api().get("/api/v1/metrics/core-downtime-cost/report", {"environment": "production"})
    assert metric.json()["value"] == 903


def test_every_filter_for_the_same_logs_gives_the_same_report_and_names_nobody(api, signed_in, incident):
    filters = [{"group": incident.group_id}, CODE, {"q": "private words"}, {"received_since": "1h"}, {}]

    reports = [api("engineer").get(REPORT, each).json() for each in filters]
    texts = [api("engineer").get(REPORT, each | {"as": "markdown"}).text for each in filters]

    assert reports[0]["operations"] == 10
    assert all(each == reports[0] for each in reports)
    page = signed_in("viewer").get("/admin/incident/", filters[0])
    assert page.context["report"].outcomes.operations == 9
    assert not any("private" in text for text in (*texts, str(reports), page.text))
    assert "| Core Downtime Cost | 1,505.00 RUB | 451.50 RUB | 1,053.50 RUB |" in texts[0]


@pytest.mark.parametrize(
    "guess", [{"q": "words"}, {"user_id": "usr_1"}, {"q": "-user:a*"}, {"correlation_id": "c"}, {"q": "#1"}]
)
def test_a_viewer_cannot_test_a_guess_about_a_message_or_a_user(api, signed_in, guess):
    assert api("viewer").get(REPORT, guess).status_code == 403
    assert signed_in("viewer").get("/admin/incident/", guess).status_code == 403
    assert api("engineer").get(REPORT, guess).json()["logs"] == 0


def test_a_viewer_gets_the_same_refusal_for_an_id_that_is_stored_and_one_that_is_not(application, api):
    add_log(application, user_id="tg:ivan")

    assert {api("viewer").get(REPORT, {"q": each}).status_code for each in ("tg:ivan", "tg:oleg")} == {403}


def test_it_is_noticed_when_a_message_gets_through_and_fixed_when_every_group_is(actor, api, service):
    add_channel(actor, {"name": "chat", "medium": "slack", "url": service.url})
    service.queue(Reply(404))
    first, second = (fail(actor.application, error_code=code) for code in ("ERR-801", "ERR-803"))
    fail(actor.application, level="warning")

    def times():
        found = api().get(REPORT, {"service_name": "food_fastapi"}).json()
        return [
            found[name] and parse_datetime(found[name]) for name in ("began_at", "noticed_at", "fixed_at")
        ]

    for job in (follow_groups, alert_on_groups, send_alerts):
        job()
    assert times() == [first.timestamp, None, None]
    note = add_note(actor, first.group_id, "Looking")
    [last_fix] = resolve(actor, [first.group_id])
    assert times() == [first.timestamp, note.recorded_at, None]
    resolve(actor, [second.group_id], at=ago(minutes=5))
    assert times() == [first.timestamp, note.recorded_at, last_fix.at]


def test_a_groups_report_starts_at_its_regression_and_an_earlier_one_stays_fixed(actor, api):
    first = fail(actor.application, timestamp=ago(days=3))
    follow_groups()
    [fix] = resolve(actor, [first.group_id], at=ago(days=2))
    again = fail(actor.application)
    follow_groups()

    latest = api().get(REPORT, {"group": first.group_id}).json()
    earlier = api().get(REPORT, {"group": first.group_id, "until": "1d"}).json()

    assert (latest["logs"], parse_datetime(latest["began_at"]), latest["fixed_at"]) == (
        1,
        again.timestamp,
        None,
    )
    assert (earlier["logs"], parse_datetime(earlier["fixed_at"])) == (1, fix.at)


def test_it_never_says_that_nothing_is_lost_while_logs_are_unsorted_or_requests_are_held(actor, signed_in):
    log = expired_log(actor.application)
    resolve(actor, [log.group_id])

    def verdict():
        return signed_in("viewer").get("/admin/incident/", {"group": log.group_id}).context["verdict"][0]

    assert verdict() == "Not all logs are counted yet."
    catch_up()
    assert verdict() == "Fixed. Operations still lost: 1."
    expire()
    assert verdict() == "Operations still lost: 1."


def test_a_groups_report_counts_held_requests_beside_stored_logs(actor):
    held = expired_log(actor.application)
    add_log(actor.application, user_id="usr_2")
    catch_up()

    def counted():
        found = report_on(scope.Scope(actor, {"group": str(held.group_id)}))
        return found.logs, found.outcomes.still_lost, found.outcomes.users

    assert counted() == (2, 2, 2)
    expire()
    assert counted() == (1, 2, 2)


@pytest.mark.parametrize("parameters", [{"q": "пельмени"}, {"service_name": "none"}, {"user_id": "nobody"}])
def test_a_filter_that_matches_no_log_reports_no_operation(actor, incident, parameters):
    outcomes = report_on(scope.Scope(actor, parameters)).outcomes

    assert (outcomes.operations, outcomes.users, outcomes.last_recovery_at) == (0, 0, None)


def test_a_bad_or_too_wide_filter_is_refused(api, application, other_application, monkeypatch):
    monkeypatch.setattr(scope, "MAX_LOGS", 1)
    monkeypatch.setattr(scope, "MAX_SEARCHED", 1)
    for _ in range(2):
        add_log(application, timestamp=timezone.now() - timedelta(minutes=1))
    theirs = add_log(other_application).group_id
    asked = [{"grup": 1}, {"since": "noon"}, {}, {"q": "argument"}, {"group": theirs}]

    assert [api().get(REPORT, each).status_code for each in asked] == [400, 400, 400, 400, 404]


pieces = st.sampled_from([*"\\`*_[]()<>|&~#!@ \nяa1", "&amp;", "http://a.b", "www.a.b", "<b>", "__"])


@settings(max_examples=150)
@given(st.lists(pieces, max_size=8).map("".join))
def test_a_senders_text_stays_text_in_a_markdown_table(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])

    cells = [
        each
        for each in parser.parse(markdown._table(["a", "b"], [[text, "end"]]))
        if each.children is not None
    ]

    assert [part.type for part in cells[2].children] in ([], ["text"])
    assert "".join(part.content for part in cells[2].children).split() == text.split()
    assert cells[3].content == "end"


def test_a_bar_of_the_chart_zooms_no_wider_than_the_report(application, signed_in):
    since = timezone.now().replace(minute=7, second=0, microsecond=0) - timedelta(days=2)
    for after in (timedelta(minutes=1), timedelta(days=1)):
        add_log(application, timestamp=since + after)

    page = signed_in().get("/admin/incident/", {"since": since.isoformat()})

    first = page.context["chart"].layout()["bars"][0]
    assert first["start"] < first["since"] == since
