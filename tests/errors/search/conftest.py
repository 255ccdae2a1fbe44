import pytest


@pytest.fixture
def small_index(monkeypatch):
    """Makes a handful of logs take the paths that millions do. Call it to index what has arrived."""
    from errors.search.tasks import index_new_logs

    monkeypatch.setattr("errors.search.indexing.MIN_SEGMENT_LOGS", 3)
    monkeypatch.setattr("errors.search.indexing.BLOCK_LOGS", 1)
    monkeypatch.setattr("errors.search.sources.WORTH_INDEXING", 0)
    monkeypatch.setattr("errors.search.time_ranges.FEW", 2)
    return index_new_logs


@pytest.fixture
def search(application):
    """search("word", since="1h") gives the ids of every match."""
    from tests.support.logs import matching_ids

    def ids(q=None, **parameters):
        return matching_ids(application, parameters if q is None else {"q": q, **parameters})

    return ids
