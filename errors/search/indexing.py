"""Builds the search index from new logs, and expires it. No segment is rewritten, so size adds no cost."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate
from operator import itemgetter

from django.db.models import QuerySet

from errors.base.core.failures import cause_of
from errors.logs.feeds import Feed
from errors.logs.models import ErrorLog, log_sizes
from errors.search import bloom
from errors.search.documents import COLUMNS, texts_of
from errors.search.keys import Words
from errors.search.models import Remainder, Segment
from errors.search.positions import Position, at, batches, packed, unpacked

SEARCH_FEED = Feed("search", expires=True)

EXPIRED_PER_RUN = 200
MIN_SEGMENT_LOGS = 1000
# Every search reads the logs that are not indexed yet.
MAX_REMAINDER_BYTES = 4 * 1024**2
# More than a read of the feed brings, so that a heavy remainder shrinks.
MAX_INDEXED_BYTES = 16 * 1024**2
# A hit in a block means reading all its logs, so a block is bounded in both.
BLOCK_LOGS = 64
BLOCK_CHARACTERS = 256 * 1024
# The blocks of a segment all get a filter of one size. This bounds the waste.
UNEVENNESS = 3
# Starts cost up to five times what whole words do, so a block with more ids than this goes without.
MAX_IDS_WITH_STARTS = 10_000

logger = logging.getLogger(__name__)

_KeyedBlock = tuple[list[Position], Sequence[int]]


@dataclass
class _Block:
    positions: list[Position] = field(default_factory=list)
    # What the logs repeat, such as a trace, is read once.
    texts: set[str] = field(default_factory=set)
    characters: int = 0


def index_logs(logs: QuerySet[ErrorLog]) -> None:
    """Call it from the feed, whose lock keeps other writers out."""
    arrived: dict[int, list[Position]] = defaultdict(list)
    for application_id, *position in logs.values_list("application_id", *Position._fields):
        arrived[application_id].append(Position(*position))
    for application_id, positions in arrived.items():
        remainder, _ = Remainder.objects.get_or_create(application_id=application_id)
        positions += unpacked(remainder.positions)
        sizes = log_sizes(ErrorLog.objects.filter(at(positions)))
        if ready := _ready(positions, sizes):
            _index(application_id, _blocks(positions[:ready], sizes))
        remainder.positions = packed(positions[ready:])
        remainder.save()


def _ready(positions: Sequence[Position], sizes: Mapping[int, int]) -> int:
    """How many of them to index now: none while they are few and light, and never more than a run's worth."""
    if len(positions) < MIN_SEGMENT_LOGS and sum(sizes.values()) < MAX_REMAINDER_BYTES:
        return 0
    before = accumulate((sizes.get(position.id, 0) for position in positions[:-1]), initial=0)
    return sum(size < MAX_INDEXED_BYTES for size in before)


def _blocks(positions: Sequence[Position], sizes: Mapping[int, int]) -> Iterator[_Block]:
    by_id = {position.id: position for position in positions}
    block = _Block()
    for rows in batches(positions, sizes):
        # Logs of one group share most of their words.
        for *document, _ in sorted(rows.values_list(*COLUMNS, "group_id"), key=itemgetter(-1, 0)):
            try:
                texts = texts_of(document)
            except Exception as error:
                # It may have come with an earlier read, so the feed could not find it by itself.
                logger.exception("Log %s could not be indexed", document[0])
                SEARCH_FEED.set_aside(rows.filter(id=document[0]), cause_of(error))
                continue
            characters = sum(map(len, texts))
            if characters > BLOCK_CHARACTERS // 2:
                yield _Block([by_id[document[0]]], set(texts))
                continue
            block.positions.append(by_id[document[0]])
            block.texts.update(texts)
            block.characters += characters
            if len(block.positions) == BLOCK_LOGS or block.characters > BLOCK_CHARACTERS:
                yield block
                block = _Block()
    if block.positions:
        yield block


def _index(application_id: int, unkeyed: Iterator[_Block]) -> None:
    by_starts: dict[bool, list[_KeyedBlock]] = defaultdict(list)
    for block in unkeyed:
        words = Words(block.texts)
        starts = len(words.with_digits) <= MAX_IDS_WITH_STARTS
        by_starts[starts].append((block.positions, array("L", words.keys(starts=starts))))
    for starts, blocks in by_starts.items():
        _add_segments(application_id, blocks, has_starts=starts)


def _add_segments(application_id: int, blocks: list[_KeyedBlock], *, has_starts: bool) -> None:
    blocks.sort(key=lambda block: len(block[1]), reverse=True)
    while blocks:
        alike = [block for block in blocks if len(block[1]) * UNEVENNESS >= len(blocks[0][1])]
        # A stray small block wastes less as a member than a segment of its own would cost every search.
        taken = len(blocks) if len(blocks) - len(alike) == 1 and len(alike) > UNEVENNESS else len(alike)
        members, keys = zip(*blocks[:taken], strict=True)
        del blocks[:taken]
        held = [position for block in members for position in block]
        pages = bloom.page_count(keys)
        Segment.objects.create(
            application_id=application_id,
            oldest=min(held).timestamp,
            newest=max(held).timestamp,
            last_received_at=max(position.received_at for position in held),
            pages=pages,
            blocks=list(map(len, members)),
            positions=packed(held),
            bits=bloom.build(keys, pages),
            has_starts=has_starts,
        )


def expire(before: datetime) -> bool:
    expired = list(
        Segment.objects.filter(last_received_at__lt=before).values_list("id", flat=True)[:EXPIRED_PER_RUN]
    )
    Segment.objects.filter(id__in=expired).delete()
    return len(expired) == EXPIRED_PER_RUN
