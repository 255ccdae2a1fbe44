"""Passes the correlation id on to log records and Kafka records."""

import logging
from collections.abc import Iterable

from errata_sdk.context import CORRELATION_HEADER, correlation_id

KafkaHeaders = list[tuple[str, str | bytes | None]]


class CorrelationFilter(logging.Filter):
    """Add it to a handler to use `%(correlation_id)s` in that handler's format."""

    def filter(self, record: logging.LogRecord) -> bool:
        record.__dict__.setdefault("correlation_id", correlation_id() or "-")
        return True


def kafka_headers(headers: Iterable[tuple[str, str | bytes | None]] = ()) -> KafkaHeaders:
    """The given headers, with the current correlation id in place of any earlier one."""
    value = correlation_id()
    if value is None:
        return list(headers)
    others = [header for header in headers if header[0].lower() != CORRELATION_HEADER.lower()]
    return [*others, (CORRELATION_HEADER, value.encode())]
