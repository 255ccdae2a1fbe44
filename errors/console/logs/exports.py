"""Streams every match of a filter as CSV or NDJSON, masked and in constant memory."""

import base64
from collections.abc import Iterator

import msgspec
from django.http import StreamingHttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from errors.base.access.actors import Actor
from errors.base.access.audit import audit
from errors.base.core import spreadsheets
from errors.base.core.problems import Invalid
from errors.base.core.text import clean
from errors.base.core.times import format_time
from errors.console.logs.reading import select
from errors.console.logs.records import exported_record, is_safe_to_send
from errors.ingest.records import TEXT_FIELDS
from errors.logs.models import ErrorLog
from errors.logs.recovery import recovery_state
from errors.search.filters import LogFilter
from errors.search.matching import position_batches
from errors.search.positions import batches_by_size
from errors.search.selection import Selection

FORMATS = {"csv": spreadsheets.CONTENT_TYPE, "ndjson": "application/x-ndjson"}
# Excel's cells hold 32,767 characters, and it counts some characters twice.
CELL_LENGTH = 16_000
_TEXTS = (*TEXT_FIELDS, "route")
CSV_COLUMNS = (
    *("id", "timestamp", "received_at", *_TEXTS, "http_status"),
    *("replay_state", "replayable", "raw_payload", "raw_payload_base64"),
)


def export(actor: Actor, log_filter: LogFilter, file_format: str) -> StreamingHttpResponse:
    if file_format not in FORMATS:
        raise Invalid(_("Export as csv or as ndjson."))
    batches = _log_batches(select(actor, log_filter))
    audit(
        actor,
        "log.export",
        file_format,
        after={name: clean(value) for name, value in log_filter.pinned().items()},
    )
    chunks: Iterator[str] | Iterator[bytes]
    if file_format == "csv":
        chunks = spreadsheets.csv_chunks(CSV_COLUMNS, (_cells(log) for logs in batches for log in logs))
    else:
        encoder = msgspec.json.Encoder()
        chunks = (encoder.encode_lines(map(exported_record, logs)) for logs in batches)
    name = f"{actor.application.slug}-logs-{timezone.now():%Y%m%d-%H%M%S}.{file_format}"
    headers = {"Content-Disposition": content_disposition_header(True, name), "Cache-Control": "no-store"}
    return StreamingHttpResponse(chunks, FORMATS[file_format], headers=headers)


def _log_batches(selection: Selection) -> Iterator[list[ErrorLog]]:
    for positions in position_batches(selection):
        for rows in batches_by_size(ErrorLog.objects.all(), positions):
            yield sorted(
                rows.select_related("recovery"), key=lambda log: (log.timestamp, log.id), reverse=True
            )


def _cells(log: ErrorLog) -> list[object]:
    body = bytes(log.payload or b"")
    try:
        text, encoded = body.decode(), ""
    except UnicodeDecodeError:
        text, encoded = "", base64.b64encode(body).decode()
    payload = [clean(text, CELL_LENGTH), encoded if len(encoded) <= CELL_LENGTH else ""]
    # A row has no room for headers, so a request that had any is not all here.
    is_whole = payload == [text, encoded] and not log.headers
    return [
        *(log.id, format_time(log.timestamp), format_time(log.received_at)),
        *(clean(getattr(log, name), CELL_LENGTH) for name in _TEXTS),
        *(
            log.http_status,
            recovery_state(log).value,
            "true" if is_whole and is_safe_to_send(log) else "false",
        ),
        *payload,
    ]
