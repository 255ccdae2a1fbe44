"""A line from `requests`, as a log. The table of loggers' names has those of the semantic conventions."""

from django.utils.translation import gettext_noop

from errors.base.jsontext import text
from errors.ingest.intake import Arrival, Kind, Refused
from errors.ingest.lines.exceptions import exception_in
from errors.ingest.lines.reading import failure_in_line
from errors.ingest.lines.wrappers import shipped_line
from errors.ingest.records import record_from, record_members
from errors.ingest.rows import log_row
from errors.ingest.writing import LogRow, write_logs
from errors.logs.levels import BELOW_ERROR, level_named

# An SDK sends 128 by default. Far past this, each one costs more than the last.
MAX_ATTRIBUTES = 10_000
TOO_MANY = gettext_noop("The record has more than 10,000 attributes.")


def read_otlp_line(raw: bytes, arrival: Arrival) -> LogRow:
    """A collector may be shipping a container's lines, so the body is read as a shipped one is."""
    line = record_members(raw)
    if len(line) > MAX_ATTRIBUTES:
        raise Refused(TOO_MANY)
    record = record_from(failure_in_line(shipped_line(line, "message")))
    fields = record.fields
    # An exception's log and its spans differ in time, frames and attributes: Node gives its `code` as the
    # type, and Python its first argument as the message. Only the trace's heading is spelled alike.
    name, message = exception_in(fields.get("stack_trace", ""))
    if not name:
        said = text(line.get("exception.message", b"null")) or fields.get("message", "")
        name, message = fields.get("exception_class", ""), said.partition("\n")[0].strip()
    if name:
        fields["exception_class"] = name
        # A warning alerts nobody, so it must not stand for the error that follows it.
        is_error = level_named(record.claims.get("level", "")) not in BELOW_ERROR
        if is_error and (trace_id := fields.get("trace_id")) and not fields.get("event_id"):
            fields["event_id"] = arrival.rules.digest(
                "exception", trace_id, name.rpartition(".")[2], message
            ).hex()
    # An SDK cuts a long attribute with no mark.
    record.body_altered = True
    return log_row(record, arrival)


OTLP_LINE = Kind("otlp line", read_otlp_line, write_logs)
