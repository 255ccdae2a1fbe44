import pytest


@pytest.fixture
def world(actor, api):
    from tests.support.world import built_world  # Django may not be set up when this file loads.

    with built_world(actor, api("admin")) as made:
        yield made
