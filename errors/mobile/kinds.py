from errors.ingest.intake import Kind
from errors.ingest.receipts import when_new
from errors.mobile.records import read_mobile_log
from errors.mobile.writing import write_mobile_logs

MOBILE_LOG = Kind("mobile", read_mobile_log, when_new(write_mobile_logs))
