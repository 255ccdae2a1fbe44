"""Turns an inbox's rows into logs. They leave it in the same transaction."""

from django.db import ProgrammingError, connection, transaction
from django.db.models.functions import Now

from errors.core.sql import load_sql
from errors.ingest.batches import ingest
from errors.ingest.intake import Arrival, Kind
from errors.ingest.rows import log_row
from errors.ingest.writing import LogRow, write_logs
from errors.logs.models import Source
from errors.sources.inbox.statements import statement
from errors.sources.models import Inbox
from errors.sources.tables import packed_row, row_cells, row_record

BATCH_ROWS = 2000
BATCH_BYTES = 8 * 1024**2


def read_inbox_row(raw: bytes, arrival: Arrival) -> LogRow:
    return log_row(row_record(row_cells(raw)), arrival)


INBOX_ROW = Kind("inbox row", read_inbox_row, write_logs)


@transaction.atomic
def drain(inbox: Inbox) -> int:
    """Takes one batch, and returns the number of rows in it."""
    with connection.cursor() as cursor:
        cursor.execute(
            statement(inbox, load_sql(__package__, "take_rows"), rows=BATCH_ROWS, bytes=BATCH_BYTES)
        )
        names = [column.name for column in cursor.description]
        records = [
            packed_row({name: cell for name, cell in zip(names, row, strict=True) if cell is not None})
            for row in cursor.fetchall()
        ]
    if records:
        ingest(inbox.application, records, kind=INBOX_ROW, source=Source.SQL)
        Inbox.objects.filter(pk=inbox.pk).update(last_row_at=Now())
    return len(records)


def drain_all() -> bool:
    """Says whether there may be more. An inbox whose table is gone holds up no other."""
    taken, broken = 0, None
    for inbox in Inbox.objects.select_related("application"):
        try:
            taken += drain(inbox)
        except ProgrammingError as error:
            broken = error
    if broken and not taken:
        raise broken
    return taken > 0
