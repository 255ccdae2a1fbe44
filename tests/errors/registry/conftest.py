import pytest


@pytest.fixture
def editor(api):
    return api("editor")


@pytest.fixture
def directory(client, db):
    """directory(lang="en") gives the public directory's JSON, from the DRF view."""
    return lambda **query: client.get("/api/v1/auth/error-directory", query).json()
