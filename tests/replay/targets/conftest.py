import pytest

from tests.support.target import LedgerTarget


@pytest.fixture
def service():
    with LedgerTarget() as running:
        yield running
