import re

import pytest

from errors.console.groups.models import GroupEvent, IgnoreRule, Triage
from errors.console.groups.tasks import follow_groups
from errors.privacy.erasing import erase_user
from errors.reporting.alerts.groups import muted_groups
from tests.support.logs import add_log, traceback

RULES, GROUPS = "/api/v1/ignore-rules", "/api/v1/groups"
TRACE = traceback("/srv/shop/cart.py total")


@pytest.fixture
def client(api):
    return api("engineer")


def ids(client, state):
    return [group["id"] for group in client.get(GROUPS, {"state": state}).json()["results"]]


def alerting():
    return list(GroupEvent.objects.exclude(environment="").values_list("kind", flat=True))


@pytest.mark.parametrize("rule_first", [True, False])
@pytest.mark.parametrize(
    ("rule", "noise"),
    [
        ({"route": "/api/v1/health*"}, {"endpoint": "/api/v1/healthz"}),
        ({"message": "RESET by * peer"}, {"message": "read: connection reset by 'the' peer (104)"}),
        ({"message": "a+b (c"}, {"message": "a+b (c)"}),
        ({"message": "ДИСК на 100% (c:\\)"}, {"message": "диск на 100% (C:\\)\nполон"}),
        ({"frame": "*cart.py in total"}, {"stack_trace": TRACE}),
        ({"exception_class": "Gone"}, {"exception_class": "shop.Gone"}),
        ({"service_name": "cron", "error_code": "ERR-7*"}, {"service_name": "cron"}),
        (
            {"service_name": "cron", "environment": "production"},
            {"service_name": "cron", "environment": "PROD"},
        ),
    ],
)
def test_a_rule_covers_stored_and_later_logs(application, client, rule, noise, rule_first):
    if rule_first:
        client.post(RULES, rule)
    quiet, loud = add_log(application, **noise).group_id, add_log(application).group_id
    follow_groups()
    if not rule_first:
        client.post(RULES, rule)

    assert (ids(client, "ignored"), ids(client, "open"), ids(client, "new")) == ([quiet], [loud], [loud])
    assert muted_groups() == {quiet}
    assert len(alerting()) == (1 if rule_first else 2)


def test_another_failure_in_an_ignored_group_is_heard_and_keeps_it_open(application, client):
    client.post(RULES, {"message": "broken pipe"})
    for message, heard in (("Broken pipe", []), ("Disk is full", ["new"]), ("Broken pipe", ["new"])):
        log = add_log(application, message=message, stack_trace=TRACE)
        follow_groups()

        assert (alerting(), ids(client, "open")) == (heard, [log.group_id] * len(heard))


@pytest.mark.parametrize("message", ["100%full", "100_ full"])
def test_only_an_asterisk_is_a_wildcard(application, client, message):
    add_log(application, message="100% full")
    client.post(RULES, {"message": message})
    follow_groups()

    assert ids(client, "ignored") == []


def test_an_ignored_log_reopens_nothing(application, client):
    group = add_log(application, stack_trace=TRACE).group_id
    follow_groups()
    client.patch(f"{GROUPS}/{group}", {"status": "resolved"})
    client.post(RULES, {"route": "/health"})
    add_log(application, stack_trace=TRACE, endpoint="/health")
    follow_groups()

    assert ids(client, "resolved") == [group]


def test_without_its_rule_a_group_is_heard_at_its_next_log(application, client):
    rule = client.post(RULES, {"message": "array"}).json()["id"]
    group = add_log(application).group_id
    follow_groups()

    client.patch(f"{RULES}/{rule}", {"message": "other"})
    assert ids(client, "open") == [group]
    client.patch(f"{RULES}/{rule}", {"message": "array"})
    assert ids(client, "ignored") == [group]
    client.delete(f"{RULES}/{rule}")
    add_log(application)
    follow_groups()

    assert (ids(client, "open"), alerting()) == ([group], ["new"])


def test_a_rule_stays_in_its_application(client, other_application):
    client.post(RULES, {"message": "array"})
    add_log(other_application)
    follow_groups()

    assert alerting() == ["new"]


@pytest.mark.parametrize("rule", [{}, {"note": "all"}, {"route": "*", "message": "* *"}])
def test_a_rule_that_would_ignore_everything_is_refused(client, rule):
    assert "every log" in client.post(RULES, rule).json()["detail"]


def test_a_groups_page_fills_in_a_rule_that_covers_it(application, signed_in):
    pages, log = signed_in("engineer"), add_log(application, message='timed out after 15.2s on "shard"')
    link = re.search(
        r'href="([^"]*ignore-rules/add/[^"]*)"', pages.get(f"/admin/groups/{log.group_id}/").text
    )

    form = pages.get(link[1].replace("&amp;", "&")).context["adminform"].form
    pages.post("/admin/groups/ignore-rules/add/", form.initial)

    assert IgnoreRule.objects.get().message == "timed out after * on *"
    assert Triage.objects.get().is_ignored


def test_erasure_reaches_rules_and_links(application, actor, client):
    group = add_log(application).group_id
    client.post(RULES, {"message": "for maria.k", "note": "password=hunter2-long"})
    client.patch(f"{GROUPS}/{group}", {"tracker_url": "https://jira/search?q=maria.k"})

    erase_user(actor, "maria.k")

    stored = client.get(RULES).text + client.get(GROUPS).text
    assert (stored.count("[erased]"), "maria.k" in stored, "hunter2" in stored) == (2, False, False)
