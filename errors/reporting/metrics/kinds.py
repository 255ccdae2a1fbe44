from collections.abc import Sequence

from errors.ingest.intake import Kind
from errors.ingest.receipts import when_new
from errors.reporting.metrics.attempts import Count, read_count, write_counts
from errors.reporting.metrics.user_routes import without_users


def write_counts_without_users(counts: Sequence[Count]) -> None:
    write_counts(without_users(counts))


OPERATION_COUNT = Kind("count", read_count, when_new(write_counts_without_users))
