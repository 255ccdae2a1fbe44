"""Turns an inbox's rows into logs. They leave it in the same transaction."""

from django.db import connection, transaction
from django.db.models.functions import Now
from django.utils import timezone
from psycopg import sql
from psycopg.errors import LockNotAvailable

from errors.base.core.sql import load_sql
from errors.ingest.batches import Batch
from errors.ingest.crashes import guarded
from errors.ingest.intake import Arrival, Kind
from errors.ingest.isolating import store_usable
from errors.ingest.rows import log_row
from errors.ingest.rules import Rules
from errors.ingest.sources.models import Inbox
from errors.ingest.sources.tables import packed_row, row_cells, row_record
from errors.ingest.writing import LogRow, write_logs
from errors.logs.models import Source

LOCK_TIMEOUT = "250ms"
BATCH_ROWS = 2000
BATCH_BYTES = 8 * 1024**2


def read_inbox_row(raw: bytes, arrival: Arrival) -> LogRow:
    return log_row(row_record(row_cells(raw)), arrival)


INBOX_ROW = Kind("inbox row", read_inbox_row, write_logs)


@transaction.atomic
def drain(inbox: Inbox) -> int:
    """Takes one batch, and returns the number of rows in it."""
    with connection.cursor() as cursor:
        # The table is not ours alone, and someone may be holding it.
        cursor.execute(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'")
        cursor.execute(
            statement(inbox, load_sql(__package__, "take_rows"), rows=BATCH_ROWS, bytes=BATCH_BYTES)
        )
        names = [column.name for column in cursor.description]
        records = [
            packed_row({name: cell for name, cell in zip(names, row, strict=True) if cell is not None})
            for row in cursor.fetchall()
        ]
        cursor.execute("SET LOCAL lock_timeout TO DEFAULT")
    if records:
        arrival = Arrival(Rules(inbox.application), Source.SQL, timezone.now())
        with guarded(INBOX_ROW, records, arrival.rules) as kind:
            batch = Batch(records, kind, arrival)
        store_usable([batch])
        Inbox.objects.filter(pk=inbox.pk).update(last_row_at=Now())
    return len(records)


def drain_all() -> bool:
    """Says whether there may be more. An inbox that is gone, locked or failing holds up no other."""
    taken, broken = 0, None
    for inbox in Inbox.objects.select_related("application"):
        try:
            taken += drain(inbox)
        except Exception as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                broken = error
    if broken and not taken:
        raise broken
    return taken > 0


def statement(inbox: Inbox, template: str, **values: object) -> str:
    names = {
        "schema": sql.Identifier(inbox.schema),
        "role": sql.Identifier(inbox.role),
        "row_bytes": sql.SQL(load_sql(__package__, "row_bytes")),
    }
    return sql.SQL(template).format(**names, **values).as_string()
