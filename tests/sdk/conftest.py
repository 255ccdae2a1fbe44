import pytest

from errata_sdk import Errata
from tests.sdk.banks.running import KINDS, running_bank
from tests.sdk.peers import SECRET, StandInPortal


@pytest.fixture(scope="module", params=KINDS)
def bank(request, services, tmp_path_factory):
    with running_bank(request.param, services, tmp_path_factory.mktemp("bank")) as running:
        yield running


@pytest.fixture(autouse=True)
def _quick_worker(monkeypatch):
    monkeypatch.setattr("errata_sdk.worker._TICK_SECONDS", 0.01)
    monkeypatch.setattr("errata_sdk.worker._CHECKPOINT_SECONDS", 0.02)


@pytest.fixture
def portal():
    with StandInPortal() as stand_in:
        yield stand_in


@pytest.fixture
def options(portal, tmp_path):
    return {
        "service": "food",
        "url": portal.url,
        "key": "ingest-key",
        "replay_secret": SECRET,
        "spool_dir": str(tmp_path / "spool"),
    }


@pytest.fixture
def make_errata(options):
    made = []

    def make(**changes):
        made.append(Errata(**options | changes))
        return made[-1]

    yield make
    for errata in made:
        errata.close()
