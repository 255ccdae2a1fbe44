"""Applications, and clients that act in them with a given role."""

import httpx
import pytest


@pytest.fixture
def application(db):
    from errors.base.access.models import Application

    return Application.objects.get(slug="default")


@pytest.fixture
def other_application(db):
    from errors.base.access.models import Application

    return Application.objects.create(slug="other", name="Other")


@pytest.fixture
def actor(application):
    """An admin of the default application."""
    from errors.base.access.actors import system_actor

    return system_actor(application, "tester")


@pytest.fixture
def key(application):
    """key("ingest") gives a new key."""
    from errors.base.access.actors import system_actor
    from errors.base.access.keys import create_key

    return lambda role="admin", application=application: create_key(system_actor(application), role=role)[1]


@pytest.fixture
def api(key):
    """api("engineer") gives an in-process client that sends JSON."""
    from rest_framework.test import APIClient

    def client(*arguments, **options):
        made = APIClient(headers={"Authorization": f"Bearer {key(*arguments, **options)}"})
        made.default_format = "json"
        return made

    return client


@pytest.fixture
def http(web, key):
    """http("ingest") gives an httpx client for the real web process."""
    clients = []

    def client(*arguments, **options):
        headers = {"Authorization": f"Bearer {key(*arguments, **options)}"}
        # Past its limit on idle connections, httpx closes ones that other threads have just taken.
        settings = {"limits": httpx.Limits(), "timeout": 60, "trust_env": False, "verify": False}
        clients.append(httpx.Client(base_url=web, headers=headers, **settings))
        return clients[-1]

    yield client
    for made in clients:
        made.close()


@pytest.fixture
def signed_in(application):
    """signed_in("operator") gives an in-process client for pages."""
    from django.contrib.auth.models import User
    from django.test import Client

    def client(role="admin", application=application):
        user, _ = User.objects.get_or_create(username=f"{role}-of-{application.slug}")
        application.memberships.get_or_create(user=user, role=role)
        made = Client()
        made.force_login(user)
        return made

    return client
