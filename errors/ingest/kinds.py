from errors.ingest.intake import Arrival, Kind
from errors.ingest.records import record_from, record_members
from errors.ingest.rows import log_row
from errors.ingest.wrappers import unwrapped
from errors.ingest.writing import LogRow, write_logs


def read_server_log(raw: bytes, arrival: Arrival) -> LogRow | None:
    found = unwrapped(record_members(raw))
    return None if found is None else log_row(record_from(found), arrival)


SERVER_LOG = Kind("log", read_server_log, write_logs)
