"""Stores prepared logs with their receipts, counters and feed entries, in one statement."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from django.db import connection, transaction

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.personal_data import blank_values
from errors.base.core.prepared import run_prepared, use_row_type
from errors.base.core.sql import load_sql
from errors.base.core.times import EPOCH
from errors.ingest.erased import ErasedTimes, IdKind, erase_correlated, erased_times
from errors.ingest.receipts import OFFERED_KEYS, SEEN, receipt_parameters
from errors.ingest.reimports import keys_of_stored
from errors.logs.feeds import LOGS_PER_ENTRY, feed_names
from errors.logs.grouping import RULE_VERSION
from errors.logs.models import ErrorLog, NoReplay
from errors.logs.partitions import create_partitions, ensure_partitions, partition_name
from errors.logs.rollups import SPAN_SECONDS

ROW_TYPE = "incoming_log"
# A parameter is copied several times on its way, so more than this is streamed through a table.
# The largest log does not count: it would be copied there too, and written twice.
MAX_PARAMETER_BYTES = 4 * 1024**2
# Past this it does count. libpq moves the rest of a statement after each write to the socket, which is
# quadratic. A payload of the default limit and its original stay below.
MAX_STATEMENT_BYTES = 24 * 1024**2
_SHORT_FIELDS_BYTES = 1024


class LogRow(NamedTuple):
    """The composite type `incoming_log`, member for member."""

    key: bytes | None
    # What its group and series have that a log has not.
    title: str
    series_status: int | None
    # From here on, a row of ErrorLog less its id.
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
    request_key: UUID
    path_key: UUID | None
    started_at: datetime
    work_state: str
    caller: str
    host: str
    # No column of ErrorLog: which segment of the route had the log's own user id.
    user_segment: int | None
    # Its Series'.
    is_noise: bool
    # Its group's.
    root_class: str
    frame: str


COLUMNS = LogRow._fields[LogRow._fields.index("application_id") : LogRow._fields.index("user_segment")]

# The newest erasure that this process has heard of. The statement tells it of a newer one.
_latest_erasure = EPOCH


def write_logs(rows: Sequence[LogRow], received_at: datetime) -> set[bytes]:
    stored = keys_of_stored(rows)
    new = [row for row in rows if row.key not in stored] if stored else rows
    return stored | _write(new, received_at) if new else stored


def _write(rows: Sequence[LogRow], received_at: datetime) -> set[bytes]:
    global _latest_erasure
    days = {partition_name(day): day for day in {row.received_at.date() for row in rows}}
    ensure_partitions(days.values())
    parameters = receipt_parameters(rows, received_at)
    parameters |= {"partitions": ",".join(days), "feeds": ",".join(feed_names())}
    sizes = list(map(_size, rows))
    is_large = sum(sizes) > min(max(sizes) + MAX_PARAMETER_BYTES, MAX_STATEMENT_BYTES)
    store = _stream if is_large else _send
    # The statement changes nothing when a partition has since been dropped, or its creation undone, or when
    # there is a newer erasure. So a log that is dated after every erasure costs no look-up.
    while True:
        known = _latest_erasure
        erased = _erased_users([row for row in rows if row.timestamp <= known and row.user_id])
        stored = [_blanked(row) if _is_erased(row, erased) else row for row in rows] if erased else rows
        [(missing, newer_erasure, seen, *_)] = store(stored, parameters | {"latest_erasure": known})
        if missing:
            create_partitions(days[name] for name in missing)
        elif newer_erasure:
            _latest_erasure = newer_erasure
        else:
            break
    for (application_id, user_id), erased_at in erased.items():
        theirs = [row for row in rows if (row.application_id, row.user_id) == (application_id, user_id)]
        correlation_ids = {row.correlation_id for row in theirs if _is_erased(row, erased)}
        erase_correlated(
            Application.objects.get(pk=application_id), Mentions(user_id), correlation_ids, at=erased_at
        )
    return set(seen)


def _erased_users(rows: list[LogRow]) -> ErasedTimes:
    return erased_times(IdKind.USER, [(row.application_id, row.user_id) for row in rows]) if rows else {}


def _is_erased(row: LogRow, erased: ErasedTimes) -> bool:
    return row.timestamp <= erased.get((row.application_id, row.user_id), EPOCH)


def _blanked(row: LogRow) -> LogRow:
    """It keeps its receipt and is counted in its group, but gives the group no title."""
    return row._replace(**blank_values(ErrorLog), title="", no_replay=NoReplay.ERASED.value)


def _size(row: LogRow) -> int:
    text = len(row.message) + len(row.stack_trace) + len(row.headers) + len(row.extra) + len(row.endpoint)
    return _SHORT_FIELDS_BYTES + text + len(row.payload or b"") + len(row.original or b"")


def _send(rows: Sequence[LogRow], parameters: dict[str, Any]) -> list[tuple[Any, ...]]:
    use_row_type(ROW_TYPE, LogRow)
    return run_prepared(_FROM_PARAMETER, parameters | {"logs": list(rows)})


@transaction.atomic(savepoint=False)
def _stream(rows: Sequence[LogRow], parameters: dict[str, Any]) -> list[tuple[Any, ...]]:
    types = use_row_type(ROW_TYPE, LogRow).field_types
    # No other transaction ever sees it. A TEMPORARY one would need a right that partitions do not.
    table = f"incoming_{uuid4().hex}"
    with connection.cursor() as cursor, connection.wrap_database_errors:
        cursor.execute(f"CREATE UNLOGGED TABLE {table} OF {ROW_TYPE}")
        cursor.execute(f"ALTER TABLE {table} ALTER payload SET STORAGE EXTERNAL")
        with cursor.copy(f"COPY {table} FROM STDIN (FORMAT binary)") as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)
        cursor.execute(_statement(table), parameters)
        outcome: list[tuple[Any, ...]] = cursor.fetchall()
        cursor.execute(f"DROP TABLE {table}")
    return outcome


def _statement(logs: str) -> str:
    return load_sql(__package__, "store_logs").format(
        logs=logs,
        offered_keys=OFFERED_KEYS,
        seen=SEEN,
        columns=", ".join(COLUMNS),
        rule_version=RULE_VERSION,
        spans=SPAN_SECONDS,
        logs_per_entry=LOGS_PER_ENTRY,
    )


_FROM_PARAMETER = _statement(f"unnest(%(logs)b::{ROW_TYPE}[])")
