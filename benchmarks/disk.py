"""The bytes that a log takes, and in which tables."""

from collections.abc import Iterator
from statistics import mean

from django.db import connection

from benchmarks.data import log_records
from benchmarks.harness import Bench, Row
from benchmarks.loading import stored_logs

MIN_LISTED_BYTES = 20
_TABLES = """
SELECT coalesce(pg_partition_root(oid), oid)::regclass::text,
    sum(pg_table_size(oid)), sum(pg_indexes_size(oid))
FROM pg_class WHERE relkind = 'r' AND relnamespace = current_schema::regnamespace
GROUP BY 1 ORDER BY sum(pg_total_relation_size(oid)) DESC
"""


def run(bench: Bench) -> Iterator[Row]:
    count = bench.sized(20_000, 1_000_000, 10_000_000)
    bench.database(logs=count)
    logs, record = stored_logs(), mean(map(len, log_records(min(count, 200_000), seed=1)))
    work = f"Disk a log at {count:,} logs, every table and index"
    yield Row(work, database_bytes() / logs, "B", record, "the record", at_most=1.5)
    with connection.cursor() as cursor:
        cursor.execute(_TABLES)
        for table, *sizes in cursor.fetchall():
            for part, size in zip(("rows", "indexes"), sizes, strict=True):
                if size / logs >= MIN_LISTED_BYTES:
                    yield Row(f"Of that, the {part} of `{table}`", int(size) / logs, "B")


def database_bytes() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        return int(cursor.fetchone()[0])
