"""Bounds a counter's series, whatever labels senders invent.

A pair of labels gets its own series for good while there is room. Otherwise it counts under its name with the
endpoint `other`, or under `other` for both. The choice is stored, so replicas agree and no series ever falls.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

from django.conf import settings
from django.db import transaction

from errors.access.models import Application
from errors.core.sql import lock_until_commit
from errors.monitoring.models import ExportedSeries

OTHER = "other"


class Pair(NamedTuple):
    name: str
    endpoint: str


OVERFLOW = Pair(OTHER, OTHER)


@transaction.atomic
def capped(
    application: Application,
    family: str,
    counts: Iterable[tuple[str, str, int]],
    *,
    room: Callable[[Pair], float],
) -> dict[Pair, int]:
    """`counts` must be lazy: read under the lock, it is never older than what another scrape has exported.

    `room` is the share of the cap that may be in use for a pair still to be admitted.
    """
    lock_until_commit(f"{family} series of {application.pk}")
    stored = ExportedSeries.objects.filter(application=application, family=family)
    before = {Pair(row.name, row.endpoint): row for row in stored}
    totals: Counter[Pair] = Counter()
    for name, endpoint, count in counts:
        totals[Pair(name or "none", endpoint or "none")] += count
    new = {
        pair: ExportedSeries(application=application, family=family, **pair._asdict())
        for pair in _newcomers(totals, before.keys(), room)
    }
    series = before | new
    values = {pair: row.carried for pair, row in series.items()}
    for pair, count in totals.items():
        values[_home(pair, series)] += count

    changed = set()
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
    return values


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
