from errors.ingest.intake import Kind
from errors.ingest.receipts import when_new
from errors.insights.attempts import read_count, write_counts

OPERATION_COUNT = Kind("count", read_count, when_new(write_counts))

KINDS = [OPERATION_COUNT]
