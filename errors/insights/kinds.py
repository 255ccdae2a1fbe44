from errors.ingest.intake import Kind
from errors.insights.attempts import read_count, write_counts

OPERATION_COUNT = Kind("count", read_count, write_counts)

KINDS = [OPERATION_COUNT]
