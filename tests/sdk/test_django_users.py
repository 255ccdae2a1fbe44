import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth import get_user_model
from django.contrib.auth.models import Group
from django.db import connection
from django.http import HttpResponse
from django.test import AsyncClient, Client
from django.test.utils import CaptureQueriesContext
from django.urls import path

from errata_sdk import Errata


def ignores_the_user(request):
    return HttpResponse(status=201)


async def loads_the_user(request):
    return HttpResponse(str(await request.auser()))


async def writes_then_fails(request):
    await Group.objects.acreate(name="made")
    raise TimeoutError


urlpatterns = [
    path("ignores", ignores_the_user),
    path("loads", loads_the_user),
    path("fails", writes_then_fails),
]


@pytest.mark.parametrize("client_class", [Client, AsyncClient])
def test_a_success_has_the_user_of_a_failure_at_no_query_per_request(
    transactional_db, settings, portal, options, monkeypatch, request, client_class
):
    errata = Errata(**options)
    request.addfinalizer(errata.close)
    monkeypatch.setattr("errata_sdk.django.Errata", lambda: errata)
    settings.ROOT_URLCONF = __name__
    settings.SESSION_ENGINE = "django.contrib.sessions.backends.db"
    settings.AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend"]
    settings.MIDDLEWARE = [
        "errata_sdk.django.ErrataMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
    ]
    client, user = (
        client_class(raise_request_exception=False),
        get_user_model().objects.create(username="anna"),
    )

    async def post_async(url):
        return await client.post(url)

    post = client.post if client_class is Client else async_to_sync(post_async)

    def queries_of(url):
        with CaptureQueriesContext(connection) as queries:
            post(url)
        return len(queries)

    assert queries_of("/ignores") == 0
    client.force_login(user)
    assert [queries_of(url) for url in ("/loads", "/ignores", "/ignores", "/loads")] == [2, 2, 0, 2]
    failed = post("/fails")

    [log] = portal.wait_for_logs()
    users = [success.get("user_id") for success in portal.wait_for_successes(5)]
    assert users == [None] + [log["request_context"]["user_id"]] * 4 == [None] + [str(user.pk)] * 4
    assert (log["applied"], failed["Errata-Applied"]) == ("maybe", "maybe")
