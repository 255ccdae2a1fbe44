"""Bounds a counter's series, whatever labels senders invent.

A pair of labels gets its own series while there is room, or in place of a much quieter one. Otherwise it
counts under its name with the endpoint `other`, or under `other` for both. The choice is stored, so replicas
agree. No series falls, or jumps because another one came or went.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from errors.base.access.models import Application
from errors.base.core.sql import lock_until_commit
from errors.reporting.prometheus.models import ExportedSeries

OTHER = "other"
# The room of a pair that never gives way.
WHOLE_CAP = 1
# A pair that was seen only once displaces no other.
MIN_COUNT = 2

# A name, an endpoint and a count.
Counts = Iterable[tuple[str, str, int]]


class Pair(NamedTuple):
    name: str
    endpoint: str


OVERFLOW = Pair(OTHER, OTHER)


@transaction.atomic
def capped(
    application: Application,
    family: str,
    counts: Counts,
    *,
    room: Callable[[Pair], float],
    recent: Counts = (),
) -> dict[Pair, int]:
    """`counts` must be lazy: read under the lock, it is never older than what another scrape has exported.

    `room` is the share of the cap that may be in use for a pair still to be admitted. `recent` counts
    the same over the last day, and is read only when there is no room.
    """
    lock_until_commit(f"{family} series of {application.pk}")
    stored = ExportedSeries.objects.filter(application=application, family=family)
    before = {Pair(row.name, row.endpoint): row for row in stored}
    totals = _by_pair(counts)
    # Erasure may have taken a pair's counts away.
    kept = {pair for pair in before if pair in totals or pair.endpoint == OTHER}
    admitted = _busiest(kept | _newcomers(totals, kept, room), totals, recent, room)
    new = {
        pair: ExportedSeries(application=application, family=family, **pair._asdict())
        for pair in admitted - before.keys()
    }
    series = {pair: before.get(pair) or new[pair] for pair in admitted}
    changed = set()
    for pair in before.keys() - admitted:
        # Its counts are already exported, so the overflow series must not count them again.
        series[home := _home(pair, series)].carried -= totals[pair]
        changed.add(home)
    values = {pair: row.carried for pair, row in series.items()}
    for pair, count in totals.items():
        values[_home(pair, series)] += count

    for pair, row in new.items():
        former = _home(pair, before)
        if former in before and (owed := min(before[former].exported - values[former], values[pair])) > 0:
            before[former].carried += owed
            values[former] += owed
            row.carried -= owed
            values[pair] -= owed
            changed.add(former)
    for pair, row in series.items():
        if pair.endpoint == OTHER and row.exported != values[pair]:
            row.exported = values[pair]
            changed.add(pair)
    ExportedSeries.objects.bulk_update(
        [before[pair] for pair in changed - new.keys()], ["carried", "exported"]
    )
    ExportedSeries.objects.bulk_create(new.values())
    stored.filter(pk__in=[before[pair].pk for pair in before.keys() - admitted]).delete()
    return values


def _by_pair(counts: Counts) -> Counter[Pair]:
    totals: Counter[Pair] = Counter()
    for name, endpoint, count in counts:
        totals[Pair(name or "none", endpoint or "none")] += count
    return totals


def _busiest(
    admitted: set[Pair], totals: Counter[Pair], recent: Counts, room: Callable[[Pair], float]
) -> set[Pair]:
    """Swaps quiet pairs for busy ones that have no series."""
    outside = {pair for pair in totals.keys() - admitted if pair.endpoint != OTHER}
    inside = {pair for pair in admitted if pair.endpoint != OTHER and room(pair) < WHOLE_CAP}
    if not (outside and inside):
        return admitted
    lately = _by_pair(recent)
    swaps = _swaps(inside, outside, lately)
    # What arrives now may be dated long ago, and then shows only in the totals.
    quiet = {pair for pair in inside - swaps.keys() if lately[pair] < MIN_COUNT}
    swaps |= _swaps(quiet, outside.difference(swaps.values()), totals)
    return {swaps.get(pair, pair) for pair in admitted}


def _swaps(inside: set[Pair], outside: set[Pair], counts: Counter[Pair]) -> dict[Pair, Pair]:
    """The margin stops two similar pairs from swapping back and forth."""
    quietest = sorted(inside, key=lambda pair: (counts[pair], pair))
    busiest = sorted(outside, key=lambda pair: (-counts[pair], pair))
    rivals = zip(quietest, busiest, strict=False)
    return {quiet: busy for quiet, busy in rivals if counts[busy] >= 2 * counts[quiet] + MIN_COUNT}


def _home(pair: Pair, admitted: Container[Pair]) -> Pair:
    if pair in admitted:
        return pair
    any_endpoint = Pair(pair.name, OTHER)
    return any_endpoint if any_endpoint in admitted else OVERFLOW


def _newcomers(totals: Counter[Pair], before: Iterable[Pair], room: Callable[[Pair], float]) -> set[Pair]:
    """Those with the most room go first, then the busiest."""
    admitted = {*before, OVERFLOW}
    cap = settings.METRICS_MAX_SERIES
    for pair in sorted(totals.keys() - admitted, key=lambda pair: (-room(pair), -totals[pair])):
        for choice in (pair, Pair(pair.name, OTHER)):
            if choice in admitted or len(admitted) < room(choice) * cap:
                admitted.add(choice)
                break
    return admitted.difference(before)
