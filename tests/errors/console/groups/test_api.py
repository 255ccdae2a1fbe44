from datetime import timedelta

import pytest
from django.utils import timezone

from errors.base.access.models import AuditEntry
from errors.console.groups.models import Triage
from errors.console.groups.tasks import follow_groups
from tests.support.logs import add_log, add_logs, record

GROUPS = "/api/v1/groups"
DAY = timedelta(days=1)


def titles(client, **query):
    return [group["title"] for group in client.get(GROUPS, query).json()["results"]]


def test_a_group_is_listed_before_any_worker_has_seen_it(application, api):
    add_logs(application, [record(), record(timestamp=timezone.now() - 2 * DAY)])

    [group] = api("engineer").get(GROUPS).json()["results"]

    assert (group["status"], group["logs"], group["assignee"]) == ("open", 2, None)
    assert (len(group["hourly_logs"]), sum(group["hourly_logs"])) == (24, 1)


def test_each_state_lists_its_own_groups(application, api):
    client = api("engineer")
    add_logs(application, [record(message="old", timestamp=timezone.now() - 3 * DAY)], source="file")
    ids = {name: add_log(application, message=name).group_id for name in ("fresh", "quiet", "fixed", "back")}
    follow_groups()
    client.post(GROUPS, {"ids": [ids["fixed"], ids["back"]], "status": "resolved"})
    client.patch(f"{GROUPS}/{ids['quiet']}", {"muted_until": timezone.now() + DAY})
    add_log(application, message="back")
    follow_groups()

    states = ("open", "new", "regressed", "muted", "resolved")
    assert [titles(client, state=state) for state in states] == [
        *(["back", "fresh", "old"], ["fresh"], ["back"], ["quiet"], ["fixed"])
    ]
    Triage.objects.filter(pk=ids["quiet"]).update(muted_until=timezone.now())
    assert "quiet" in titles(client)


@pytest.mark.parametrize("sort", ["last_seen", "first_seen", "logs", "users"])
def test_paging_gives_every_group_once_in_order_even_among_ties(application, api, sort):
    now = timezone.now()
    sizes = dict(zip("abcdefg", (1, 1, 1, 2, 2, 3, 1), strict=True))
    add_logs(
        application,
        [
            record(message=name, user_id=f"u{n}", timestamp=now - size * DAY)
            for name, size in sizes.items()
            for n in range(size)
        ],
    )
    follow_groups()
    client, address, found = api(), f"{GROUPS}?sort={sort}&limit=2", []
    while address:
        answer = client.get(address).json()
        found, address = found + answer["results"], answer["next"]

    assert sorted(group["title"] for group in found) == list(sizes)
    assert [group[sort] for group in found] == sorted((group[sort] for group in found), reverse=True)


def test_the_text_filter_takes_words_in_any_case_or_a_short_id(application, api):
    client = api()
    add_logs(application, [record(message="Нет ГРЕЧКИ", error_code="ERR-901"), record(message="other")])
    [group] = client.get(GROUPS, {"q": "гречки err-901"}).json()["results"]

    assert titles(client, q=group["short_id"].lower()) == ["Нет ГРЕЧКИ"]
    assert titles(client, q="%") == titles(client, q="гречки other") == []


def test_a_group_splits_by_release_environment_endpoint_and_user(application, api):
    rows = [("2.0", "a", 1), ("2.0", "a", 1), ("2.0", "b", 2), ("1.9", "a", 1)]
    logs = add_logs(
        application,
        [
            record(release=release, user_id=user, endpoint=f"/items/{item}?q={user}")
            for release, user, item in rows
        ],
    )
    follow_groups()

    splits = api().get(f"{GROUPS}/{logs[0].group_id}").json()["splits"]

    assert {
        name: [(share["value"], share["percent"]) for share in shares] for name, shares in splits.items()
    } == {
        "release": [("2.0", 75), ("1.9", 25)],
        "environment": [("", 100)],
        "endpoint": [("/items/1", 75), ("/items/2", 25)],
        "user_id": [("a", 75), ("b", 25)],
    }


def test_changes_are_kept_in_the_history_and_the_audit_log_once(application, api, signed_in):
    signed_in("engineer")
    client, address = api("engineer"), f"{GROUPS}/{add_log(application).group_id}"
    for _ in range(2):
        answer = client.patch(address, {"status": "resolved", "assignee": "engineer-of-default"})
    client.post(f"{address}/notes", {"text": "try password=hunter2-secret"})

    history = client.get(f"{address}/history").json()["results"]
    assert (answer.json()["status"], answer.json()["assignee"]) == ("resolved", "engineer-of-default")
    assert [(event["kind"], event["text"]) for event in history] == [
        *(("note", "try password=[masked]"), ("assigned", "engineer-of-default"), ("resolved", ""))
    ]
    assert AuditEntry.objects.filter(action__startswith="group.").count() == 3
    assert len(titles(client, state="all", assignee="engineer-of-default")) == 1


def test_a_refused_part_undoes_the_whole_change(application, other_application, api, signed_in):
    signed_in("viewer")
    ours, theirs = add_log(application).group_id, add_log(other_application).group_id
    client = api()

    assert client.post(GROUPS, {"ids": [ours, theirs], "status": "resolved"}).status_code == 404
    change = {"ids": [ours], "status": "resolved", "assignee": "viewer-of-default"}
    assert client.post(GROUPS, change).status_code == 400
    assert not Triage.objects.filter(status="resolved").exists()


def test_bad_input_is_a_400(application, api):
    client, address = api(), f"{GROUPS}/{add_log(application).group_id}"
    past, future = timezone.now() - DAY, timezone.now() + DAY
    changes = [
        *({}, {"status": "regressed"}, {"muted_until": past}, {"muted_until": "9999-12-31T23:59:59-23:00"}),
        *({"status": "resolved", "resolved_at": at} for at in (past, future)),
    ]
    queries = [{"state": "x"}, {"cursor": "1"}, {"cursor": "9" * 30 + "_1"}, {"srot": "logs"}]

    answers = [client.patch(address, each) for each in changes] + [
        client.get(GROUPS, each) for each in queries
    ]

    assert [answer.status_code for answer in answers] == [400] * 10
    assert client.get(GROUPS, {"cursor": "9" * 17 + "_1"}).status_code == 200
    assert client.get(f"{GROUPS}/{10**30}").status_code == 404
