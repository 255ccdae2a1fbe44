"""A log's place in the newest-first order, which is also what a page's cursor holds."""

import struct
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from typing import NamedTuple

from django.db.models import F, Q, QuerySet

from errors.base.core.times import EPOCH
from errors.base.web.paging import MICROSECOND, format_cursor, parse_cursor, sorted_before
from errors.logs.models import ErrorLog, log_sizes

MAX_CHUNK = 2000
BATCH_BYTES = 8 * 1024 * 1024
PACKED = struct.Struct("<qqq")


class Position(NamedTuple):
    timestamp: datetime
    id: int
    # Names the partition.
    received_at: datetime

    def cursor(self) -> str:
        return format_cursor(self.timestamp, self.id)

    @classmethod
    def of_cursor(cls, cursor: str | None) -> "Position | None":
        if cursor is None:
            return None
        microseconds, log_id = parse_cursor(cursor)
        return cls(EPOCH + microseconds * MICROSECOND, log_id, EPOCH)


def packed(positions: Iterable[Position]) -> bytes:
    return b"".join(
        PACKED.pack((timestamp - EPOCH) // MICROSECOND, log_id, (received_at - EPOCH) // MICROSECOND)
        for timestamp, log_id, received_at in positions
    )


def unpacked(data: bytes | memoryview) -> list[Position]:
    return [
        Position(EPOCH + timestamp * MICROSECOND, log_id, EPOCH + received_at * MICROSECOND)
        for timestamp, log_id, received_at in PACKED.iter_unpack(data)
    ]


def packed_blocks(data: bytes | memoryview, sizes: Sequence[int]) -> list[bytes | memoryview]:
    bounds = accumulate((size * PACKED.size for size in sizes), initial=0)
    return [data[start:end] for start, end in pairwise(bounds)]


def at(positions: Sequence[Position]) -> Q:
    if not positions:
        return Q(pk__in=[])
    received = [position.received_at for position in positions]
    # Django would inspect each item of a list.
    ids = array("q", [position.id for position in positions])
    return Q(pk__any=ids, received_at__range=(min(received), max(received)))


def newest_first(
    rows: QuerySet, after: Position | None, first_chunk: int, *, few: bool = False
) -> Iterator[Position]:
    """Reads in growing chunks, each a query of its own.

    With `few`, PostgreSQL finds all the rows and sorts them. Otherwise it may walk the time index, which is
    slow when the rows are scarce and old.
    """
    time = F("timestamp") + timedelta() if few else F("timestamp")
    ordered = rows.order_by(time.desc(), "-pk").values_list("timestamp", "pk", "received_at")
    size = first_chunk
    while True:
        rest = ordered.filter(sorted_before("timestamp", after.timestamp, after.id)) if after else ordered
        chunk = [Position(*row) for row in rest[:size]]
        yield from chunk
        if len(chunk) < size:
            return
        after, size = chunk[-1], min(size * 4, MAX_CHUNK)


def batches_by_size(rows: QuerySet[ErrorLog], positions: Sequence[Position]) -> Iterator[QuerySet[ErrorLog]]:
    """Yields the `rows` at these positions, in order, a few megabytes at a time."""
    return batches(positions, log_sizes(rows.filter(at(positions))))


def batches(positions: Sequence[Position], sizes: Mapping[int, int]) -> Iterator[QuerySet[ErrorLog]]:
    """Leaves out the logs that have no size."""
    batch: list[Position] = []
    weight = 0
    for position in positions:
        if position.id not in sizes:
            continue
        if batch and weight + sizes[position.id] > BATCH_BYTES:
            yield ErrorLog.objects.filter(at(batch))
            batch, weight = [], 0
        batch.append(position)
        weight += sizes[position.id]
    if batch:
        yield ErrorLog.objects.filter(at(batch))
