"""Writes prepared logs, with their counters and feed entries, in the caller's transaction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db import connection

from errors.core.sql import as_json, run_sql
from errors.logs.feeds import LOGS_PER_ENTRY, feed_names
from errors.logs.grouping import RULE_VERSION, Series
from errors.logs.models import ErrorLog
from errors.logs.partitions import create_partitions, partition_name
from errors.logs.rollups import SPAN_SECONDS


class LogColumns(NamedTuple):
    """A row of ErrorLog, less its id."""

    application_id: int
    group_id: int
    series_id: int
    received_at: datetime
    timestamp: datetime
    fingerprint: UUID
    http_status: int | None
    source: str
    no_replay: str
    bad_timestamp: str
    route: str
    headers: str
    extra: str
    payload: bytes | None
    original: bytes | None
    service_name: str
    error_code: str
    correlation_id: str
    user_id: str
    method: str
    endpoint: str
    content_type: str
    idempotency_key: str
    exception_class: str
    environment: str
    release: str
    screen: str
    event_id: str
    trace_id: str
    replay_id: str
    message: str
    stack_trace: str


class LogRow(NamedTuple):
    key: bytes | None
    series: Series
    columns: LogColumns


_COLUMNS = ("id", *LogColumns._fields)
_COPY = f"COPY {ErrorLog._meta.db_table} ({', '.join(_COLUMNS)}) FROM STDIN (FORMAT binary)"
_TYPES = {field.column: field.db_type(connection) for field in ErrorLog._meta.concrete_fields}


def write_logs(rows: Sequence[LogRow]) -> None:
    days = {partition_name(day): day for day in {row.columns.received_at.date() for row in rows}}
    [(ids, missing)] = run_sql(__package__, "reserve_ids", {"count": len(rows), "partitions": list(days)})
    if missing:
        create_partitions(days[name] for name in missing)
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(_COPY) as copy:
        copy.set_types([_TYPES[column] for column in _COLUMNS])
        for log_id, row in zip(ids, rows, strict=True):
            copy.write_row((log_id, *row.columns))
    parameters = {
        "series": _series_counts(rows),
        "entries": _feed_entries(rows, ids),
        "feeds": feed_names(),
        "rule_version": RULE_VERSION,
        "spans": SPAN_SECONDS,
    }
    run_sql(__package__, "count_logs", parameters)


def _series_counts(rows: Sequence[LogRow]) -> str:
    by_series: dict[int, list[LogRow]] = defaultdict(list)
    for row in rows:
        by_series[row.columns.series_id].append(row)
    counts = []
    for series_id, members in by_series.items():
        times = [row.columns.timestamp for row in members]
        counts.append(
            {
                **members[0].series._asdict(),
                "id": series_id,
                "group_id": members[0].columns.group_id,
                "logs": len(members),
                "first_seen": min(times),
                "last_seen": max(times),
                "minutes": Counter([int(time.timestamp() // 60) for time in times]),
            }
        )
    return as_json(counts)


def _feed_entries(rows: Sequence[LogRow], ids: list[int]) -> str:
    entries = []
    for start in range(0, len(rows), LOGS_PER_ENTRY):
        part = slice(start, start + LOGS_PER_ENTRY)
        times = [row.columns.received_at for row in rows[part]]
        entries.append({"received_from": min(times), "received_to": max(times), "log_ids": ids[part]})
    return as_json(entries)
