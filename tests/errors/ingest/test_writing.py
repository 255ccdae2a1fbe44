import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from errors.ingest import writing
from errors.ingest.batches import ingest
from errors.logs.models import ErrorLog, FeedEntry, LogGroup, LogSeries, Rollup
from tests.support.logs import record

NOON = datetime(2021, 7, 8, 12, tzinfo=UTC)


def varied(count):
    chance = random.Random(5)
    return [
        record(
            event_id=str(number := chance.randrange(count)),
            correlation_id=f"c{number}",
            timestamp=NOON - timedelta(minutes=number * 7),
            message=f"Сбой {'abc'[number % 3]}",
            release=str(number % 2),
            http_status=[None, 500][number % 2],
            raw_payload={"n": number},
        )
        for _ in range(count)
    ]


def stored(application, records):
    """What storing them in two overlapping commits leaves, which is then undone."""
    with transaction.atomic():
        summaries = [ingest(application, part, received_at=NOON) for part in (records[:700], records[400:])]
        ids = list(ErrorLog.objects.order_by("id").values_list("id", flat=True))
        entries = FeedEntry.objects.filter(feed="operations").order_by("id").values_list("log_ids", flat=True)
        assert [log_id for entry in entries for log_id in entry] == ids
        tables = [sorted(model.objects.values_list()) for model in (LogGroup, LogSeries, Rollup)]
        logs = list(ErrorLog.objects.order_by("id").values(*writing.COLUMNS))
        transaction.set_rollback(True)
    return summaries, logs, tables


def test_logs_too_large_for_a_parameter_are_stored_alike(application, monkeypatch):
    records = varied(1200)
    summaries, logs, tables = sent = stored(application, records)
    monkeypatch.setattr(writing, "MAX_PARAMETER_BYTES", 0)

    assert stored(application, records) == sent
    firsts = list(dict.fromkeys(records))
    assert sum(summary.accepted for summary in summaries) == len(logs) == len(firsts) < len(records)
    assert [log["correlation_id"] for log in logs] == [json.loads(raw)["correlation_id"] for raw in firsts]
    assert [len(table) for table in tables[:2]] == [3, 6]


@pytest.mark.parametrize(("megabytes", "is_streamed"), [(5, False), (25, True)])
def test_one_log_is_streamed_only_when_it_is_huge(application, megabytes, is_streamed):
    message = "failed " * (megabytes * 1024**2 // 7) + "at last"

    with CaptureQueriesContext(connection) as queries:
        ingest(application, [record(message=message)])

    assert any("CREATE UNLOGGED TABLE" in query["sql"] for query in queries) == is_streamed
    assert ErrorLog.objects.filter(message=message).count() == 1


def test_a_group_spans_its_logs_of_every_series(application):
    ingest(application, varied(60), received_at=NOON)

    for group in LogGroup.objects.all():
        times = list(ErrorLog.objects.filter(group=group).values_list("timestamp", flat=True))
        assert (group.logs, group.first_seen, group.last_seen) == (len(times), min(times), max(times))


@pytest.mark.django_db(transaction=True)
def test_a_commit_of_logs_is_one_prepared_statement(application):
    ingest(application, [record()])
    rules_and_commit = []

    def note(execute, statement, *rest):
        rules_and_commit.append(statement)
        return execute(statement, *rest)

    with connection.execute_wrapper(note):
        ingest(application, [record(), record()])

    [commit] = [statement for statement in rules_and_commit if "INSERT" in statement]
    with connection.cursor() as cursor:
        cursor.execute("SELECT left(statement, 30) FROM pg_prepared_statements")
        assert (commit[:30],) in cursor.fetchall()


def test_a_large_payload_is_compressed_the_quick_way(application):
    ingest(application, [record(raw_payload="la" * 5000)], received_at=NOON)

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_column_compression(payload) FROM fact_error_logs")
        assert cursor.fetchall() == [("lz4",)]
