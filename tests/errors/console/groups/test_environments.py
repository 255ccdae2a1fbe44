from datetime import timedelta

import pytest
from django.utils import timezone

from errors.console.groups.actions import resolve
from errors.console.groups.tasks import follow_groups
from errors.logs.models import ErrorLog
from replay.operations.folding import catch_up
from tests.support.logs import add_log


@pytest.fixture
def groups(application):
    """ERR-801 fails in production and, later and more, in staging. ERR-804 and ERR-803 fail in one each."""
    now = timezone.now()
    add_log(application, error_code="ERR-801", environment="prod", timestamp=now - timedelta(hours=3))
    add_log(application, error_code="ERR-804", timestamp=now - timedelta(hours=2))
    add_log(application, error_code="ERR-803", environment="staging", timestamp=now - timedelta(hours=1))
    for user in ("usr_1", "tester"):
        add_log(application, error_code="ERR-801", environment="Staging", user_id=user)
    follow_groups()
    catch_up()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [("ERR-801", 3, 2, 3), ("ERR-803", 1, 1, 1), ("ERR-804", 1, 1, 1)]),
        ({"environment": "production"}, [("ERR-804", 1, 1, 1), ("ERR-801", 1, 1, 1)]),
        ({"environment": "STAGING", "sort": "logs"}, [("ERR-801", 2, 2, 2), ("ERR-803", 1, 1, 1)]),
        ({"environment": "qa"}, []),
    ],
)
def test_a_list_has_the_environments_own_groups_figures_and_order(api, groups, query, expected):
    found, answer = [], api().get("/api/v1/groups", query | {"limit": 1}).json()
    while found.extend(answer["results"]) or answer["next"]:
        answer = api().get(answer["next"]).json()

    assert [(row["error_code"], row["logs"], row["users"], row["unrecovered"]) for row in found] == expected
    assert [sum(row["hourly_logs"]) for row in found] == [row["logs"] for row in found]


def test_pages_open_on_production_and_the_dashboards_api_on_everything(api, signed_in, groups):
    client = signed_in()
    listed, dashboard = client.get("/admin/groups/").context, client.get("/admin/").context

    assert [each.group.error_code for each in listed["summaries"]] == ["ERR-804", "ERR-801"]
    assert listed["tabs"][0][2] == 2
    assert (dashboard["traffic"].logs, dashboard["replay"].unrecovered) == (2, 2)
    assert api().get("/api/v1/dashboard").json()["traffic"]["logs"] == 5


@pytest.mark.parametrize(("environment", "logs"), [("production", 2), ("staging", 3), ("*", 5)])
def test_the_dashboards_links_list_the_logs_that_it_counts(signed_in, groups, environment, logs):
    client = signed_in()
    dashboard = client.get("/admin/", {"environment": environment}).context

    listed = client.get(f"/admin/logs/?since=24h{dashboard['of_logs']}").context["rows"]

    assert dashboard["traffic"].logs == len(listed) == logs


def test_a_groups_page_opens_on_its_production_logs(api, signed_in, groups):
    both, _, only_staging = (
        ErrorLog.objects.filter(error_code=f"ERR-80{n}").earliest("id") for n in (1, 4, 3)
    )

    def shown(log, query=None):
        page = signed_in().get(f"/admin/groups/{log.group_id}/", query).context
        return page["group"].logs, page["triage"].users, page["log"].environment

    assert shown(both) == (1, 1, "prod")
    assert shown(both, {"environment": "staging"}) == (2, 2, "Staging")
    assert shown(only_staging) == (1, 1, "staging")
    assert api().get(f"/api/v1/groups/{both.group_id}").json()["logs"] == 3
    assert api().get(f"/api/v1/groups/{both.group_id}?environment=qa").status_code == 404


def test_staging_neither_blocks_a_resolution_nor_starts_its_clock(actor, groups):
    production = ErrorLog.objects.get(environment="prod")
    add_log(
        actor.application,
        error_code="ERR-801",
        environment="dev",
        timestamp=timezone.now() - timedelta(days=9),
    )

    [event] = resolve(actor, [production.group_id], at=production.timestamp + timedelta(minutes=5))

    assert event.at - event.opened_at == timedelta(minutes=5)


@pytest.mark.parametrize(
    ("logged", "opened_on"),
    [
        (["eu-1"], "*"),
        (["eu-1", ""], "*"),
        (["staging", ""], "production"),
        (["eu-1", "Prod"], "production"),
    ],
)
def test_a_log_with_no_environment_hides_no_live_one(application, signed_in, logged, opened_on):
    for name in logged:
        add_log(application, environment=name)

    assert signed_in().get("/admin/groups/").context["environment_filter"].chosen == opened_on
