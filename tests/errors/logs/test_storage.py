import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from threading import Barrier

import pytest
from django.db import connection, transaction
from django.db.models import Sum

from errors.base.core.outbound import UnreachableError
from errors.ingest import writing
from errors.ingest.batches import ingest
from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog, LogSeries, Rollup
from errors.logs.partitions import partition_days
from errors.logs.rollups import Bars, covering
from errors.logs.routes import route_of
from tests.support.logs import add_log, add_logs, record

NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)
MINUTE = timedelta(minutes=1)


@pytest.fixture
def feed(monkeypatch):
    monkeypatch.setattr(writing, "feed_names", lambda: ["test"])
    return Feed("test")


def read_ids(feed, **options):
    seen = []
    feed.read(lambda logs: seen.extend(log.id for log in logs), **options)
    return seen


def in_thread(threads, work):
    def closing():
        try:
            return work()
        finally:
            connection.close()

    return threads.submit(closing)


@pytest.mark.django_db(transaction=True)
def test_racing_commits_make_a_missing_partition_themselves(application):
    day, barrier = datetime(2019, 5, 6, 23, 59, tzinfo=UTC), Barrier(4)

    def store():
        barrier.wait()
        return ingest(application, [record(timestamp=day)], received_at=day).accepted

    assert date(2019, 5, 6) not in partition_days()
    with ThreadPoolExecutor(4) as threads:
        assert [future.result() for future in [in_thread(threads, store) for _ in range(4)]] == [1] * 4
    assert date(2019, 5, 6) in partition_days()
    connection.cursor().execute("DROP TABLE fact_error_logs_20190506")


def test_roll_ups_count_any_window_exactly(application):
    chance = random.Random(1)
    times = [NOON - MINUTE * chance.randrange(5 * 24 * 60) for _ in range(600)]
    add_logs(application, [record(timestamp=time) for time in times], received_at=NOON)

    for _ in range(60):
        since = NOON - MINUTE * chance.randrange(6 * 24 * 60)
        until = since + MINUTE * chance.choice([1, 59, 61, 500, 1440, 4000])
        inside = [time for time in times if since <= time < until]
        bars = Bars.over(since, until)
        expected = [
            sum((time - bars.start) // bars.step == bar for time in inside) for bar in range(len(bars))
        ]

        assert Rollup.objects.filter(covering(since, until)).aggregate(n=Sum("logs", default=0))["n"] == len(
            inside
        )
        assert (
            bars.sums(Rollup.objects.all(), by="application").get(application.pk, [0] * len(bars)) == expected
        )
    assert (
        Rollup.objects.filter(covering()).aggregate(n=Sum("logs"))["n"] == LogSeries.objects.get().logs == 600
    )


def test_a_reader_that_meets_an_outage_gets_the_same_logs_again(application, feed):
    def unreachable(logs):
        raise UnreachableError

    logs = add_logs(application, [record() for _ in range(600)])
    with pytest.raises(UnreachableError):
        feed.read(unreachable)

    assert read_ids(feed, limit=1) + read_ids(feed) == [log.id for log in logs]
    assert read_ids(feed) == []


@pytest.mark.django_db(transaction=True)
def test_a_reader_misses_no_commit_that_lands_late(application, feed):
    add_log(application, message="makes the partition")
    read_ids(feed)
    with ThreadPoolExecutor(1) as threads, transaction.atomic():
        late = add_log(application, message="slow")
        in_thread(threads, lambda: add_log(application, message="quick")).result()
        first = in_thread(threads, lambda: read_ids(feed)).result()

    assert first == [ErrorLog.objects.get(message="quick").id]
    assert read_ids(feed) == [late.id]


@pytest.mark.parametrize(
    ("endpoint", "route"),
    [
        ("/api/v1/fridge/add-by-text?x=1", "/fridge/add-by-text"),
        ("https://api.example/api/v1/orders/17/items/", "/orders/{id}/items"),
        ("/api/v1/users/usr_204/3f0c9a52-6d1e-4b7a-9c35-0e8d41b7a2f6", "/users/{id}/{id}"),
        ("/api/v1/users/a@example.com/cus_Nf3rFeUf", "/users/{id}/{id}"),
        ("/api/v1/files/65a1f0c2e4b0a1b2c3d4e5f6", "/files/{id}"),
        ("/api/v10/oauth2/s3", "/api/v10/oauth2/s3"),
        ("/api/v1", "/"),
        ("orders-2024", "orders-2024"),
        ("", ""),
    ],
)
def test_a_route_is_the_path_without_ids_or_prefix(endpoint, route):
    assert route_of(endpoint, prefix="/api/v1") == route


def test_a_partition_whose_creation_was_undone_is_made_again(application):
    day = datetime(2018, 2, 3, tzinfo=UTC)
    with transaction.atomic():
        ingest(application, [record(timestamp=day)], received_at=day)
        transaction.set_rollback(True)

    assert day.date() not in partition_days()
    assert ingest(application, [record(timestamp=day)], received_at=day).accepted == 1
