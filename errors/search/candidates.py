"""Reads the index: the positions of logs that may hold some keys, newest first."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import id_array
from errors.base.web.paging import sorted_before
from errors.search.bloom import CELL_BYTES, Probe
from errors.search.keys import Key
from errors.search.models import Segment
from errors.search.positions import Position, packed_blocks, unpacked

MAX_KEYS = 12
FIRST_SEGMENTS, MAX_SEGMENTS = 4, 1024
OPENED_AT_ONCE = 16


class _Hit(NamedTuple):
    segment_id: int
    newest: datetime
    has_starts: bool
    blocks: Sequence[int]


def candidates(segments: QuerySet[Segment], keys: Sequence[Key]) -> Iterator[Position]:
    """Segments overlap in time, so a position waits until no unread segment could come first."""
    waiting: list[Position] = []
    for newest, blocks in _opened(segments, keys):
        waiting.sort()
        while waiting and waiting[-1].timestamp > newest:
            yield waiting.pop()
        waiting += unpacked(blocks)
    yield from sorted(waiting, reverse=True)


def _opened(segments: QuerySet[Segment], keys: Sequence[Key]) -> Iterator[tuple[datetime, bytes]]:
    for hits in _hits(segments, keys):
        for start in range(0, len(hits), OPENED_AT_ONCE):
            batch = hits[start : start + OPENED_AT_ONCE]
            rows = Segment.objects.filter(id__in=[hit.segment_id for hit in batch])
            stored = {
                row[0]: packed_blocks(*row[1:]) for row in rows.values_list("id", "positions", "blocks")
            }
            # Retention may have deleted one meanwhile.
            for hit in batch:
                if blocks := stored.get(hit.segment_id):
                    yield hit.newest, b"".join(blocks[block] for block in hit.blocks)


def _hits(segments: QuerySet[Segment], keys: Sequence[Key]) -> Iterator[list[_Hit]]:
    # The share of blocks that each key last let through. The strictest is tried first.
    passing = dict.fromkeys(keys[:MAX_KEYS], 0.5)
    ordered = segments.order_by("-newest", "-id").values_list("id", "newest", "has_starts", "blocks__len")
    size, rest = FIRST_SEGMENTS, Q()
    while True:
        rows = list(ordered.filter(rest)[:size])
        hits = [
            _Hit(segment_id, newest, starts, range(blocks)) for segment_id, newest, starts, blocks in rows
        ]
        for key in sorted(passing, key=passing.__getitem__):
            if before := _block_count(hits):
                hits = _narrowed(hits, key)
                passing[key] = _block_count(hits) / before
        yield hits
        if len(rows) < size:
            return
        last_id, last_time, *_ = rows[-1]
        rest = sorted_before("newest", last_time, last_id)
        size = min(size * 4, MAX_SEGMENTS)


def _narrowed(hits: list[_Hit], key: Key) -> list[_Hit]:
    asked = {hit.segment_id for hit in hits if hit.has_starts or not key.is_start}
    parameters = {"ids": id_array(asked), "key": key.value, "cell_bytes": CELL_BYTES}
    pages, probe = dict(run_prepared_sql(__package__, "read_pages", parameters)), Probe(key.value)
    narrowed = [
        hit._replace(blocks=probe.narrow(hit.blocks, pages[hit.segment_id]))
        if hit.segment_id in pages
        else hit
        for hit in hits
    ]
    return [hit for hit in narrowed if hit.blocks]


def _block_count(hits: list[_Hit]) -> int:
    return sum(len(hit.blocks) for hit in hits)
