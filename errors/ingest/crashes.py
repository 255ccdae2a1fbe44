"""Quarantines a record whose reading kills the process, for sources that would offer it again for ever.

A batch is counted in Redis while it is read, so a count that is left over shows a death. That batch's records
are then counted one by one. Without Redis, or after a flush, the same record only costs more deaths.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import cache

from django.conf import settings
from django.utils.translation import gettext_noop
from redis import Redis, RedisError

from errors.ingest.intake import Arrival, Kind, Refused, Row
from errors.ingest.rules import Rules

FATAL = gettext_noop("Reading the record stopped Errata's process twice.")
# One death may have any cause.
MAX_DEATHS = 2
REMEMBERED = timedelta(days=1)


@contextmanager
def guarded(kind: Kind, records: Sequence[bytes], rules: Rules) -> Iterator[Kind]:
    """Gives the kind to read these records with, inside the block."""

    def read(raw: bytes, arrival: Arrival) -> Row | None:
        with _counted(rules.digest("record being read", data=raw)) as deaths:
            if deaths >= MAX_DEATHS:
                raise Refused(FATAL)
            return kind.read(raw, arrival)

    if not records:
        yield kind
        return
    with _counted(rules.digest("batch being read", data=records[0])) as deaths:
        yield replace(kind, read=read) if deaths else kind


@contextmanager
def _counted(digest: bytes) -> Iterator[int]:
    """Gives the number of processes that entered this block and never left it."""
    key, deaths = f"errata:reading:{digest.hex()}", None
    with suppress(RedisError), _redis().pipeline() as commands:
        commands.incr(key)
        commands.expire(key, REMEMBERED)
        deaths = commands.execute()[0] - 1
    try:
        yield deaths or 0
    finally:
        with suppress(RedisError):
            if deaths:
                _redis().decr(key)
            elif deaths == 0:
                _redis().delete(key)


@cache
def _redis() -> Redis:
    return Redis.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1)
