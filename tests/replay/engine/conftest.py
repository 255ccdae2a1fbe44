import pytest

from tests.support.target import LedgerTarget


@pytest.fixture
def service():
    with LedgerTarget() as target:
        yield target


@pytest.fixture
def publish(api):
    """publish("ERR-702", replay_policy="automatic")"""

    def change(code, **fields):
        admin = api("admin")
        assert admin.patch(f"/api/v1/error-codes/{code}", fields).status_code == 200
        assert admin.post("/api/v1/releases", {}).status_code == 201

    return change
