from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from random import Random

import pytest
from django.db import connection, transaction
from django.utils import timezone

from errors.console.groups import merging
from errors.console.groups.listing import state_counts
from errors.console.groups.models import GroupEvent
from errors.console.groups.summaries import short_id
from errors.console.groups.tasks import follow_groups
from tests.support.logs import add_log
from tests.support.waiting import eventually

GROUPS = "/api/v1/groups"
DAY = timedelta(days=1)


@pytest.fixture
def client(api):
    return api("engineer")


@pytest.fixture
def pair(application):
    ids = [add_log(application, message=name, user_id=f"u-{name}").group_id for name in ("older", "newer")]
    follow_groups()
    return ids


def listed(client, **query):
    groups = client.get(GROUPS, {"state": "all"} | query).json()["results"]
    return {group["id"]: (group["logs"], group["users"]) for group in groups}


def test_a_merge_holds_for_later_logs_and_comes_apart_again(application, client, pair):
    older, newer = pair

    remaining = client.post(f"{GROUPS}/merge", {"ids": [newer, older]}).json()
    later = add_log(application, message="newer", user_id="third", release="a new series")
    follow_groups()

    logs = client.get("/api/v1/error-logs", {"group": older}).json()["results"]
    assert (remaining["id"], remaining["logs"], remaining["merged"][0]["id"]) == (older, 2, newer)
    assert listed(client) == listed(client, q=short_id(newer)) == listed(client, q="newer") == {older: (3, 3)}
    assert [log["group"] for log in logs] == [older] * 3
    assert client.get(f"{GROUPS}/{newer}").json()["latest_log"] == later.id
    assert state_counts(application)["new"] == 1

    assert client.post(f"{GROUPS}/{older}/unmerge").status_code == 200
    add_log(application, message="newer", user_id="third")
    follow_groups()

    assert listed(client) == {older: (1, 1), newer: (3, 2)}
    assert GroupEvent.objects.filter(kind="new").count() == 2


def test_a_log_that_waits_for_a_merge_joins_the_group_that_remains(
    transactional_db, application, actor, pair
):
    def report():
        with closing(connection):
            return add_log(application, message="newer", release="a new series")

    def is_waiting():
        with connection.cursor() as cursor:
            cursor.execute("SELECT FROM pg_locks WHERE NOT granted")
            return cursor.rowcount

    with ThreadPoolExecutor(1) as pool, transaction.atomic():
        merging.merge(actor, pair)
        reported = pool.submit(report)
        eventually(is_waiting)

    assert (reported.result().group_id, reported.result().series.group_id) == (pair[1], pair[0])


def test_a_merged_group_is_sorted_by_all_of_its_logs(application, client, pair):
    alone = add_log(application, message="alone").group_id
    client.post(f"{GROUPS}/merge", {"ids": pair})
    add_log(application, message="newer")

    assert list(listed(client)) == list(listed(client, sort="logs")) == [pair[0], alone]


def test_a_members_log_reopens_the_resolved_whole(application, client, pair):
    client.post(f"{GROUPS}/merge", {"ids": pair})
    client.patch(f"{GROUPS}/{pair[1]}", {"status": "resolved"})
    add_log(application, message="newer")
    follow_groups()

    assert GroupEvent.objects.get(kind="regressed").group_id == pair[0]


def test_a_merge_hides_no_failure_and_loses_no_note(client, pair):
    older, newer = pair
    client.patch(f"{GROUPS}/{older}", {"status": "resolved", "muted_until": timezone.now() + DAY})
    client.patch(f"{GROUPS}/{newer}", {"tracker_url": "https://jira/PAY-1"})
    client.post(f"{GROUPS}/{newer}/notes", {"text": "Since Friday"})

    whole = client.post(f"{GROUPS}/merge", {"ids": pair}).json()

    assert (whole["status"], whole["muted_until"], whole["tracker_url"]) == (
        "open",
        None,
        "https://jira/PAY-1",
    )
    assert "Since Friday" in client.get(f"{GROUPS}/{older}/history").text


def test_what_cannot_be_merged_or_unmerged_is_refused(client, pair, other_application):
    foreign = add_log(other_application).group_id

    assert client.post(f"{GROUPS}/merge", {"ids": [pair[0], pair[0]]}).status_code == 400
    assert client.post(f"{GROUPS}/merge", {"ids": [pair[0], foreign]}).status_code == 404
    assert client.post(f"{GROUPS}/{pair[0]}/unmerge").status_code == 409
    assert client.post(f"{GROUPS}/{pair[0]}/unmerge", {"ids": [pair[1]]}).status_code == 404


def test_counts_are_exact_after_any_merges_and_unmerges(application, actor, client):
    chance, users, shown_in = Random(1), {}, {}
    for step in range(80):
        head = chance.choice([*shown_in.values(), None])
        members = [pk for pk in shown_in if shown_in[pk] == head != pk]
        if step < 8 or chance.random() < 0.5:
            user = f"u{chance.randrange(5)}"
            pk = add_log(application, message=chance.choice("abcdef"), user_id=user, release=user).group_id
            users.setdefault(pk, []).append(user)
            shown_in.setdefault(pk, pk)
        elif members and chance.random() < 0.5:
            [taken] = merging.unmerge(actor, head, [chance.choice(members)])
            shown_in[taken] = taken
        else:
            chosen = chance.sample(sorted(shown_in), 2)
            head, old = merging.merge(actor, chosen), {shown_in[pk] for pk in chosen}
            shown_in = {pk: head if was in old else was for pk, was in shown_in.items()}
        if step % 3 == 1:
            follow_groups()
            hit = {
                head: [user for pk in users if shown_in[pk] == head for user in users[pk]]
                for head in shown_in.values()
            }
            assert listed(client) == {head: (len(each), len(set(each))) for head, each in hit.items()}


def test_the_pages_merge_and_unmerge(signed_in, pair):
    pages, (older, newer) = signed_in("engineer"), pair

    merged = pages.post("/admin/groups/change/", {"ids": pair, "action": "merge"}, follow=True)
    assert f'name="ids" value="{newer}">Unmerge' in merged.text
    assert pages.get(f"/admin/groups/{newer}/").url == f"/admin/groups/{older}/"

    pages.post(f"/admin/groups/{older}/unmerge/", {"ids": newer})
    assert pages.get(f"/admin/groups/{newer}/").status_code == 200
