from errors.ingest.intake import Arrival, Kind
from errors.ingest.lines.reading import failure_in
from errors.ingest.records import record_from, record_members
from errors.ingest.rows import log_row
from errors.ingest.writing import LogRow, write_logs


def read_server_log(raw: bytes, arrival: Arrival) -> LogRow:
    return log_row(record_from(failure_in(record_members(raw))), arrival)


SERVER_LOG = Kind("log", read_server_log, write_logs)
