import asyncio
import threading

import pytest
from django.db import DataError

from errors.base.core.problems import Invalid, Unavailable
from errors.ingest import committer
from errors.ingest.batches import Summary


class Counted(int):
    """Stands for a batch of that many rows."""

    @property
    def rows(self):
        return [None] * self


@pytest.fixture
def commits(monkeypatch):
    """The batches of each commit. One of 13 rows is refused, and one of 99 waits for `commits.release`."""

    class Commits(list):
        release = threading.Event()

    def store(batches):
        seen.append(batches)
        if 13 in batches:
            raise DataError
        if 99 in batches:
            assert seen.release.wait(30)
        return [Summary(accepted=batch) for batch in batches]

    seen = Commits()
    monkeypatch.setattr(committer, "store_usable", store)
    monkeypatch.setattr(committer, "READING_SECONDS", 30)
    return seen


def unreadable():
    raise Invalid("Unreadable.")


def test_requests_share_a_commit_and_a_bad_one_harms_no_other(commits):
    async def run():
        shared = committer.Committer()
        reads = [lambda: Counted(1), unreadable, lambda: Counted(13), lambda: Counted(2)]
        return await asyncio.gather(*map(shared.commit, reads), return_exceptions=True)

    first, unread, refused, last = asyncio.run(run())

    assert (first.accepted, type(unread), type(refused), last.accepted) == (1, Invalid, DataError, 2)
    assert commits == [[1, 13, 2], [1], [13], [2]]


def test_a_database_that_hangs_is_reported_and_what_waited_is_not_stored_later(commits, monkeypatch):
    monkeypatch.setattr(committer, "COMMIT_WAIT_SECONDS", 0.05)
    monkeypatch.setattr(committer, "WATCH_SECONDS", 0.01)

    async def run():
        shared = committer.Committer()
        writing = shared.commit(lambda: Counted(99))
        await asyncio.sleep(0)
        outcomes = await asyncio.gather(writing, shared.commit(lambda: Counted(1)), return_exceptions=True)
        monkeypatch.setattr(committer, "COMMIT_WAIT_SECONDS", 30)
        commits.release.set()
        return outcomes, await shared.commit(lambda: Counted(2))

    outcomes, afterwards = asyncio.run(run())

    assert [type(outcome) for outcome in outcomes] == [Unavailable] * 2
    assert (afterwards.accepted, commits) == (2, [[99], [2]])
