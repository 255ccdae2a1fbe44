"""Recognises an exported log that comes back. Masked and respelled, it no longer matches its receipt."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from errors.base.core.times import format_time
from errors.logs.clocks import MAX_CLOCK_LEAD
from errors.logs.models import ErrorLog

# Every export and listing starts with the log's id, which ingest keeps as its first unknown field.
_exported_id = re.compile(r'\{"id":"?([0-9]{1,18})"?[,}]').match
# Any sender may have an `id`, and a restore hands ids out again, so these must agree too.
_SAME = ("application_id", "service_name", "error_code", "exception_class")


def keys_of_stored(rows: Sequence[Any]) -> set[bytes]:
    """Of the LogRows that are copies of logs that are still here."""
    copies = [(int(found[1]), row) for row in rows if row.extra and (found := _exported_id(row.extra))]
    if not copies:
        return set()
    times = [row.timestamp for _, row in copies]
    logs = ErrorLog.objects.filter(
        id__in=[log_id for log_id, _ in copies],
        received_at__gte=min(times) - MAX_CLOCK_LEAD,
        timestamp__range=(min(times), max(times) + timedelta(milliseconds=1)),
    )
    stored = {_identity(log.id, log) for log in logs.values_list("id", "timestamp", *_SAME, named=True)}
    return {row.key for log_id, row in copies if row.key and _identity(log_id, row) in stored}


def _identity(log_id: int, log: Any) -> tuple[object, ...]:
    """To the millisecond, as CSV has the time."""
    return log_id, format_time(log.timestamp), *(getattr(log, name) for name in _SAME)
