"""Routes, screens and titles are seen more widely than logs and outlast them, so they name no user."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.logs.models import LogGroup, LogSeries
from errors.privacy.expiry import apply_retention
from errors.privacy.tasks import merge_attempts_by_user
from errors.reporting.metrics.kinds import OPERATION_COUNT
from errors.reporting.metrics.models import AttemptSeries
from tests.errors.privacy.workers import read_feeds
from tests.support.logs import add_log

USERS = ["maria.k", "bob", "usr_204", "auth0|abcdef", "мария"]


def fail(application, user_id, **fields):
    theirs = {"endpoint": f"/api/v1/users/{user_id}/orders", "message": f"no orders for {user_id}"}
    return add_log(application, user_id=user_id, **theirs | {"screen": f"Profile/{user_id}"} | fields)


def report_attempts(application, *paths):
    count = {"service_name": "food_fastapi", "minute": timezone.now().isoformat(), "attempts": 10}
    records = [json.dumps(count | {"endpoint": f"/api/v1{path}"}).encode() for path in paths]
    assert ingest(application, records, kind=OPERATION_COUNT).accepted == len(paths)


def attempts():
    return dict(AttemptSeries.objects.values_list("route", "attempts"))


def test_all_users_share_one_group_and_a_viewer_sees_none_of_them(application, api, signed_in):
    logs = [fail(application, user_id, http_status=404) for user_id in USERS]
    report_attempts(application, *(f"/users/{user_id}/orders" for user_id in USERS))
    read_feeds()

    assert LogGroup.objects.values_list("route", "title").get() == ("/users/{id}/orders", "no orders for …")
    assert LogSeries.objects.get().screen == "Profile/{id}"
    assert logs[0].endpoint == "/api/v1/users/maria.k/orders"
    answers = [
        signed_in("viewer").get("/admin/"),
        api("viewer").get("/api/v1/dashboard"),
        api("viewer").get("/api/v1/metrics/user-friction-index/report"),
        api("metrics").get("/metrics"),
    ]
    for shown in (answer.content.decode() for answer in answers):
        assert "/users/{id}/orders" in shown
        assert [user_id for user_id in USERS if user_id in shown] == []


@pytest.mark.parametrize(
    ("user_id", "fields", "route"),
    [
        ("maria.k", {"route": "/users/maria.k/orders/{order}"}, "/users/{id}/orders/{order}"),
        ("maria.k", {"endpoint": "/avatars/small-maria.k.png"}, "/avatars/{id}"),
        ("a@b.ru", {"route": "/by/a%40b.ru"}, "/by/{id}"),
        ("mark", {"route": "/notes/{note}/mark"}, "/notes/{note}/mark"),
        ("mark", {"endpoint": "/notes/mark-as-read"}, "/notes/mark-as-read"),
        ("admin", {"endpoint": "/admin/users"}, "/admin/users"),
        ("1", {"endpoint": "/v1/orders"}, "/v1/orders"),
    ],
)
def test_a_route_loses_its_users_id_and_nothing_else(application, user_id, fields, route):
    assert fail(application, user_id, **fields).route == route


@pytest.mark.parametrize("counts_first", [True, False])
def test_attempts_meet_their_failures_whichever_came_first(application, api, counts_first):
    paths = ["/users/maria.k/orders", "/users/ivan.p/orders"]
    if counts_first:
        report_attempts(application, *paths)
    fail(application, "maria.k")
    if not counts_first:
        report_attempts(application, *paths)
    merge_attempts_by_user()

    figures = api("viewer").get("/api/v1/metrics/report-success-rate/report").json()["figures"]
    assert (figures["attempts"], figures["failures"], figures["failures_without_attempts"]) == (20, 1, 0)
    assert attempts() == {"/users/{id}/orders": 20}


def test_a_fixed_path_beside_a_users_keeps_its_attempts(application):
    fail(application, "maria.k", endpoint="/api/v1/users/maria.k")
    fail(application, "maria.k", endpoint="/api/v1/users/nearby")

    report_attempts(application, "/users/nearby", "/users/me", "/users/ivan.p", "/shops/tula")
    merge_attempts_by_user()

    assert attempts() == {"/users/nearby": 10, "/users/me": 10, "/users/{id}": 10, "/shops/tula": 10}


@pytest.mark.django_db(transaction=True)
def test_a_title_goes_with_its_last_log_and_comes_back_with_a_new_one(application):
    then = timezone.now() - timedelta(days=200)
    gone = add_log(application, received_at=then, timestamp=then, message="Ivanova has no fridge")
    add_log(application, received_at=then, timestamp=then, message="still failing")
    add_log(application, message="still failing")
    add_log(application, timestamp=then, message="imported today")

    read_feeds()
    while apply_retention():
        pass

    assert sorted(LogGroup.objects.values_list("title", flat=True)) == ["", "imported today", "still failing"]
    add_log(application, message="Ivanova has no fridge")
    assert LogGroup.objects.get(pk=gone.group_id).title == "Ivanova has no fridge"
