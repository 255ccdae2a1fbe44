from errors.ingest.intake import Kind
from errors.mobile.records import read_mobile_log
from errors.mobile.writing import write_mobile_logs

MOBILE_LOG = Kind("mobile", read_mobile_log, write_mobile_logs)

KINDS = [MOBILE_LOG]
