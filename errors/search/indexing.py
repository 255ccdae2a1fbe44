"""Builds the search index from new logs. It only ever adds rows, so it costs the same at any size."""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from django.db.models import QuerySet

from errors.logs.models import ErrorLog
from errors.search import bloom
from errors.search.documents import COLUMNS, searchable_text
from errors.search.keys import keys_of, pieces_of
from errors.search.models import Remainder, Segment
from errors.search.positions import Position, light_batches, packed, unpacked

FEWEST_LOGS = 1000
# A hit in a lane means reading all its logs, so a lane is bounded in both.
LANE_LOGS = 64
LANE_CHARACTERS = 256 * 1024
# The lanes of a segment all get the filter that its fullest needs. This bounds the waste.
UNEVENNESS = 3


@dataclass
class _Lane:
    positions: list[Position] = field(default_factory=list)
    pieces: set[bytes] = field(default_factory=set)
    characters: int = 0


def index_logs(logs: QuerySet[ErrorLog]) -> None:
    """Call it from the feed, whose lock keeps other writers out."""
    arrived: dict[int, list[Position]] = defaultdict(list)
    for application_id, *position in logs.values_list("application_id", *Position._fields):
        arrived[application_id].append(Position(*position))
    for application_id, positions in arrived.items():
        remainder, _ = Remainder.objects.get_or_create(application_id=application_id)
        positions += unpacked(remainder.positions)
        if len(positions) >= FEWEST_LOGS:
            _add_segments(application_id, sorted(positions, reverse=True))
            positions = []
        remainder.positions = packed(positions)
        remainder.save()


def _lanes(positions: Sequence[Position]) -> Iterator[_Lane]:
    by_id = {position.id: position for position in positions}
    lane = _Lane()
    for rows in light_batches(ErrorLog.objects.all(), positions):
        for document in sorted(rows.values_list(*COLUMNS), key=lambda row: by_id[row[0]], reverse=True):
            text = searchable_text(document)
            if len(text) > LANE_CHARACTERS // 2:
                yield _Lane([by_id[document[0]]], set(pieces_of(text)))
                continue
            lane.positions.append(by_id[document[0]])
            lane.pieces.update(pieces_of(text))
            lane.characters += len(text)
            if len(lane.positions) == LANE_LOGS or lane.characters > LANE_CHARACTERS:
                yield lane
                lane = _Lane()
    if lane.positions:
        yield lane


def _add_segments(application_id: int, positions: Sequence[Position]) -> None:
    lanes = [(lane.positions, array("L", keys_of(lane.pieces))) for lane in _lanes(positions)]
    lanes.sort(key=lambda lane: len(lane[1]), reverse=True)
    while lanes:
        alike = [lane for lane in lanes if len(lane[1]) * UNEVENNESS >= len(lanes[0][1])]
        # A stray small lane wastes less as a member than a segment of its own would cost every search.
        taken = len(lanes) if len(lanes) - len(alike) == 1 and len(alike) > UNEVENNESS else len(alike)
        members, keys = zip(*lanes[:taken], strict=True)
        del lanes[:taken]
        held = [position for lane in members for position in lane]
        pages = bloom.page_count(keys)
        Segment.objects.create(
            application_id=application_id,
            oldest=min(held).timestamp,
            newest=max(held).timestamp,
            last_received_at=max(position.received_at for position in held),
            pages=pages,
            lanes=list(map(len, members)),
            positions=packed(held),
            bits=bloom.build(keys, pages),
        )
