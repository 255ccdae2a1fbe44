import pytest

from errors.search import indexing, sources, stretches
from errors.search.filters import LogFilter
from errors.search.matching import id_batches
from errors.search.tasks import index_new_logs


@pytest.fixture
def small_index(monkeypatch):
    """Makes a handful of logs take the paths that millions do. Call it to index what has arrived."""
    monkeypatch.setattr(indexing, "FEWEST_LOGS", 3)
    monkeypatch.setattr(indexing, "LANE_LOGS", 1)
    monkeypatch.setattr(sources, "WORTH_INDEXING", 0)
    monkeypatch.setattr(stretches, "FEW", 2)
    return index_new_logs


@pytest.fixture
def search(application):
    """search("word", since="1h") gives the ids of every match."""

    def ids(q=None, **parameters):
        log_filter = LogFilter.parse(parameters if q is None else {"q": q, **parameters})
        return [log_id for batch in id_batches(application, log_filter) for log_id in batch]

    return ids
