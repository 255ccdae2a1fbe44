from errors.ingest.intake import Arrival, Kind
from errors.ingest.records import parse_record
from errors.ingest.rows import log_row
from errors.logs.writing import LogRow, write_logs


def read_server_log(raw: bytes, arrival: Arrival) -> LogRow:
    return log_row(parse_record(raw), arrival)


SERVER_LOG = Kind("log", read_server_log, write_logs)

KINDS = [SERVER_LOG]
