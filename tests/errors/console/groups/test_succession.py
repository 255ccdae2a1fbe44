"""Groups that rule 1 made, under today's rule. `tests/portal/test_upgrade.py` has those of a real release."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from django.utils import timezone

from errors.console.groups.models import FormerGroup, GroupEvent
from errors.console.groups.tasks import follow_groups
from errors.logs.grouping import by_message
from errors.logs.models import ErrorLog, LogGroup, Source
from errors.logs.traces.python import LIBRARY_MARK
from tests.support.logs import add_log, add_logs, record, traceback

GROUPS = "/api/v1/groups"
PRICE = {"message": "'price'", "stack_trace": traceback("/srv/shop/cart.py total")}
ADDRESS = {"message": "'address'", "stack_trace": traceback("/srv/shop/delivery.py label")}


@pytest.fixture
def client(api):
    return api("engineer")


def settle():
    while follow_groups():
        pass


def stored_by_rule_one(application, *logs):
    with patch("errors.ingest.rows.bug_of", lambda pk, log, route, extra: by_message(pk, log, route)):
        ids = [add_log(application, **each).group_id for each in logs]
    settle()
    FormerGroup.objects.bulk_create(FormerGroup(group_id=pk) for pk in set(ids))
    GroupEvent.objects.all().delete()
    return ids


def alerting():
    return list(GroupEvent.objects.filter(kind__in=["new", "regressed"]).values_list("kind", "group"))


def listed(client):
    return {group["id"]: group for group in client.get(GROUPS, {"state": "all"}).json()["results"]}


def test_a_resolved_group_regresses_under_its_old_id(application, client):
    [old] = stored_by_rule_one(application, PRICE)
    client.patch(f"{GROUPS}/{old}", {"status": "resolved"})

    add_log(application, **PRICE)
    settle()

    [group] = listed(client).values()
    assert (group["id"], group["logs"], group["frame"]) == (old, 2, "shop/cart.py in total")
    assert alerting() == [("regressed", old)]


def test_the_many_groups_of_one_bug_become_the_one_that_was_worked_on(application, client):
    old = stored_by_rule_one(application, *(PRICE | {"message": f"hold {word}"} for word in "abcde"))
    client.patch(f"{GROUPS}/{old[2]}", {"muted_until": timezone.now() + timedelta(days=1)})

    add_log(application, **PRICE | {"message": "hold z"})
    settle()

    [group] = listed(client).values()
    assert (group["id"], group["logs"], bool(group["muted_until"]), alerting()) == (old[2], 6, True, [])
    assert group["title"] == "hold z"


def test_two_bugs_of_one_group_part_and_both_keep_its_state(application, client):
    [old] = set(stored_by_rule_one(application, PRICE, PRICE, ADDRESS))
    client.patch(f"{GROUPS}/{old}", {"tracker_url": "https://jira/PAY-1"})

    parted = add_log(application, **ADDRESS).group_id
    add_log(application, **PRICE)
    settle()

    found = {pk: (group["logs"], group["tracker_url"]) for pk, group in listed(client).items()}
    assert found == {old: (4, "https://jira/PAY-1"), parted: (1, "https://jira/PAY-1")}
    assert alerting() == []


def test_a_bug_that_is_really_new_is_announced(application):
    stored_by_rule_one(application, PRICE)

    new = add_log(application, **ADDRESS).group_id
    settle()

    assert alerting() == [("new", new)]


def test_a_group_whose_logs_have_expired_is_found_by_its_message(application, client):
    [old] = stored_by_rule_one(application, PRICE)
    client.patch(f"{GROUPS}/{old}", {"status": "resolved"})
    ErrorLog.objects.all()._raw_delete("default")

    add_log(application, **PRICE)
    settle()

    assert alerting() == [("regressed", old)]


def test_a_bug_that_went_on_in_an_open_group_does_not_regress(application, client):
    old = stored_by_rule_one(application, *(PRICE | {"message": f"hold {word}"} for word in "ab"))
    client.patch(f"{GROUPS}/{old[0]}", {"status": "resolved"})
    LogGroup.objects.filter(pk=old[1]).update(last_seen=timezone.now())

    add_log(application, **PRICE | {"message": "hold b"})
    settle()

    assert ([group["status"] for group in listed(client).values()], alerting()) == (["open"], [])


UNMARKED = traceback("shop/cart.py total", "requests/models.py json")


@pytest.mark.parametrize(
    "today",
    [
        {"stack_trace": UNMARKED.replace("in json", f"in json{LIBRARY_MARK}")},
        {"fingerprint": ["prices"]},
        {"service_name": "named after its host"},
    ],
)
def test_a_sentry_group_is_found_though_its_events_are_now_read_better(application, client, today):
    event = {"service_name": "", "stack_trace": UNMARKED}
    [old] = stored_by_rule_one(application, event)
    ErrorLog.objects.update(source=Source.SENTRY)

    add_logs(application, [record(**event | today)], source=Source.SENTRY)
    settle()

    assert ({pk: group["logs"] for pk, group in listed(client).items()}, alerting()) == ({old: 2}, [])
