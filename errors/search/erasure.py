"""Rebuilds Bloom filters, so that erased words cannot be probed for."""

from collections.abc import Mapping
from functools import reduce
from operator import itemgetter, or_

from django.db.models import Q

from errors.base.access.models import Application
from errors.base.core.mentions import Mentions
from errors.base.core.prepared import run_prepared_sql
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
        _rebuild(segment_id, erased)


def _rebuild(segment_id: int, erased: set[int]) -> None:
    """A segment is half a megabyte, so it travels in binary."""
    for positions, sizes, bits, pages, has_starts in run_prepared_sql(
        __package__, "read_segment", {"id": segment_id}
    ):
        changed = bits
        for number, block in enumerate(packed_blocks(positions, sizes)):
            if not erased.isdisjoint(map(itemgetter(1), PACKED.iter_unpack(block))):
                documents = ErrorLog.objects.filter(at(unpacked(block))).values_list(*COLUMNS)
                words = Words({text for document in documents for text in texts_of(document)})
                changed = bloom.replace_block(changed, number, words.keys(starts=has_starts), pages)
        if changed is not bits:
            run_prepared_sql(__package__, "replace_bits", {"id": segment_id, "bits": changed})
