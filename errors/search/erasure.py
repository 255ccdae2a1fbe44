"""Rebuilds Bloom filters, so that erased words cannot be probed for."""

from collections.abc import Mapping
from functools import reduce
from operator import or_

from django.db.models import Q

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.sql import lock_until_commit
from errors.logs.models import ErrorLog
from errors.search import bloom
from errors.search.documents import COLUMNS, texts_of
from errors.search.indexing import SEARCH_FEED
from errors.search.keys import Words
from errors.search.models import Segment
from errors.search.positions import PACKED, at, packed_blocks, unpacked

# The filters that may name a person.
_FREE_FILTERS = ("q", "user_id", "endpoint", "correlation_id", "screen")


def filter_names(user: Mentions, parameters: Mapping[str, str]) -> bool:
    return any(user.found_in(f"{name}={parameters[name]}") for name in _FREE_FILTERS if name in parameters)


def reindex_logs(application: Application, logs: list[ErrorLog]) -> None:
    """Call it when they have been blanked."""
    if not logs:
        return
    lock_until_commit(f"feed {SEARCH_FEED.name}")
    erased = {log.id for log in logs}
    spanning = reduce(or_, (Q(oldest__lte=log.timestamp, newest__gte=log.timestamp) for log in logs))
    for segment_id in Segment.objects.filter(spanning, application=application).values_list("id", flat=True):
        for segment in Segment.objects.filter(id=segment_id).defer("bits"):
            _rebuild(segment, erased)


def _rebuild(segment: Segment, erased: set[int]) -> None:
    changed = False
    for number, block in enumerate(packed_blocks(segment.positions, segment.blocks)):
        if erased.isdisjoint(log_id for _, log_id, _ in PACKED.iter_unpack(block)):
            continue
        documents = ErrorLog.objects.filter(at(unpacked(block))).values_list(*COLUMNS)
        words = Words({text for document in documents for text in texts_of(document)})
        keys = words.keys(starts=segment.has_starts)
        segment.bits = bloom.replace_block(bytes(segment.bits), number, keys, segment.pages)
        changed = True
    if changed:
        Segment.objects.filter(id=segment.id).update(bits=segment.bits)
