import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from threading import Event

import pytest
from django.db import connection
from django.utils import timezone

from errors.ingest import writing
from errors.logs import feeds
from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog, FeedEntry
from errors.logs.partitions import partition_days
from errors.logs.setaside.models import SetAsideLog
from errors.logs.setaside.retrying import retry, retry_due
from errors.privacy.expiry import apply_retention
from errors.reporting.alerts.machine import failing_upkeep
from errors.reporting.alerts.models import Alert
from errors.reporting.alerts.wording import details
from errors.search import indexing
from errors.search.indexing import SEARCH_FEED
from errors.search.models import Remainder, Segment
from errors.search.tasks import index_new_logs
from replay.models import Operation
from replay.operations import folding
from tests.errors.privacy.workers import read_feeds
from tests.support.logs import add_logs, record


class Killed(BaseException):
    """Like `kill -9`, it lets the reader record nothing."""


@pytest.fixture
def feed(monkeypatch):
    monkeypatch.setattr(writing, "feed_names", lambda: ["test"])
    monkeypatch.setattr(feeds, "CLAIM_GRACE", timedelta())
    return Feed("test")


def drain(feed, bad, *, error=ValueError, **options):
    """The ids that were read for good."""
    seen = []

    def handle(logs):
        ids = [log.id for log in logs]
        if bad.intersection(ids):
            raise error("quotes the payload")
        seen.extend(ids)

    for _ in range(500):
        if not feed.waiting().exists():
            return seen
        with suppress(Killed):
            feed.read(handle, **options)
    raise AssertionError("The feed is stuck.")


@pytest.mark.parametrize("error", [ValueError, Killed])
@pytest.mark.parametrize("seed", [1, 2])
def test_exactly_the_bad_logs_are_set_aside_and_the_rest_are_read_once(application, actor, feed, error, seed):
    chance = random.Random(seed)
    ids = [log.id for size in (1, 230, 9) for log in add_logs(application, [record() for _ in range(size)])]
    bad = {*chance.sample(ids, 2), ids[-1], ids[-2]}

    assert drain(feed, bad, error=error, limit=chance.choice([50, 2000])) == [i for i in ids if i not in bad]
    assert set(SetAsideLog.objects.values_list("log_id", flat=True)) == bad
    causes = {row.cause.partition(",")[0] for row in SetAsideLog.objects.all()}
    assert causes == {"ValueError" if error is ValueError else ""}

    assert (retry_due(), feed.waiting().exists()) == (False, False)
    retry(actor, None)
    retry_due()
    retry_due()
    assert sorted(drain(feed, {ids[-1]})) == sorted(bad - {ids[-1]})
    assert list(SetAsideLog.objects.values_list("log_id", "failures")) == [(ids[-1], 2)]


def test_one_death_blames_no_log(application, feed):
    def die(logs):
        raise Killed

    [log] = add_logs(application, [record()])
    with pytest.raises(Killed):
        feed.read(die)
    assert drain(feed, set()) == [log.id]


def test_a_read_is_bounded_in_bytes_and_shrinks_when_it_is_slow(application, feed, monkeypatch):
    add_logs(application, [record(raw_payload="x" * size) for size in (50_000, *[9000] * 3, *[10] * 8)])
    counts = []
    for max_bytes in (20_000, 20_000):
        feed.read(lambda logs: counts.append(len(logs)), max_bytes=max_bytes)
    monkeypatch.setattr(feeds, "READ_SECONDS", 0)
    while feed.read(lambda logs: counts.append(len(logs)), limit=4):
        pass
    assert counts == [1, 2, 4, 2, 1, 1, 1]


def test_a_second_reader_gives_up_and_a_preview_waits_for_the_first(
    transactional_db, application, monkeypatch
):
    def slow(logs):
        reading.set()
        assert finish.wait(30)

    def first():
        try:
            return feed.read(slow)
        finally:
            connection.close()

    def go_on():
        asked.append(1)
        if len(asked) == 3:
            finish.set()
        return True

    feed, reading, finish, asked, seen = Feed("operations"), Event(), Event(), [], []
    monkeypatch.setattr(feeds, "CLAIM_GRACE", timedelta())
    add_logs(application, [record()])
    with ThreadPoolExecutor(1) as thread:
        thread.submit(first)
        assert reading.wait(30)
        [later] = add_logs(application, [record()])
        assert feed.read(seen.extend) is False
        assert feed.catch_up(seen.extend, limit=10, go_on=go_on)
    assert (seen, SetAsideLog.objects.count()) == ([later], 0)


def test_retention_goes_on_and_keeps_what_replay_has_not_read(
    transactional_db, application, actor, monkeypatch
):
    def failing(logs, fold=folding._fold):
        if logs.filter(message="poison"):
            raise KeyError
        fold(logs)

    long_ago = timezone.now() - timedelta(days=100)
    records = [record(message=text, timestamp=long_ago, raw_payload=text) for text in ("poison", "ordinary")]
    add_logs(application, records, received_at=long_ago)
    with monkeypatch.context() as patch:
        patch.setattr(folding, "_fold", failing)
        read_feeds()
    while apply_retention():
        pass

    assert long_ago.date() not in partition_days()
    assert [log.message for log in ErrorLog.objects.all()] == ["poison"]
    assert Operation.objects.count() == 1
    retry(actor, None)
    read_feeds()
    assert (Operation.objects.count(), SetAsideLog.objects.count()) == (2, 0)


def test_indexing_blames_the_right_log_although_it_came_with_an_earlier_read(application, monkeypatch):
    def failing(document, text=indexing.texts_of):
        return 1 / 0 if document[0] == first.id else text(document)

    monkeypatch.setattr(indexing, "texts_of", failing)
    monkeypatch.setattr(indexing, "MAX_REMAINDER_BYTES", 10_000)
    [first] = add_logs(application, [record()])
    index_new_logs()
    add_logs(application, [record(raw_payload="x" * 10_000)])
    index_new_logs()

    assert list(SetAsideLog.objects.values_list("feed", "log_id")) == [("search", first.id)]
    assert (Segment.objects.get().blocks, bytes(Remainder.objects.get().positions)) == ([1], b"")


def test_people_are_told_and_can_retry_or_give_up(application, api, signed_in):
    [log] = add_logs(application, [record()])
    FeedEntry.objects.all().delete()
    SEARCH_FEED.set_aside(ErrorLog.objects.all(), "KeyError, errors.search.keys:7")
    admin, pages = api(), signed_in("admin")

    [row] = admin.get("/api/v1/set-aside-logs").json()["results"]
    assert (row["log_id"], row["feed"], row["failures"]) == (log.id, "search", 1)
    [finding] = failing_upkeep(application)
    assert details(Alert(kind="upkeep", facts=finding.facts)) == "Logs that the search feed has set aside: 1."
    assert (
        'errata_set_aside_logs{application="default",feed="search"} 1' in api("metrics").get("/metrics").text
    )
    assert "/admin/quarantine/set-aside/" in pages.get("/admin/").text
    assert "errors.search.keys:7" in pages.get("/admin/quarantine/set-aside/").text

    pages.post("/admin/quarantine/set-aside/retry/", {"ids": [row["id"]]})
    retry_due()
    assert SEARCH_FEED.waiting().get().log_ids == [log.id]
    assert admin.post("/api/v1/set-aside-logs/discard", {"ids": None}).json() == {"logs": 1}
    assert not SetAsideLog.objects.exists()
