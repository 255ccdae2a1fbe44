"""Counts of attempts as services report them: reading one, and adding many to the roll-up."""

import hashlib
import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from functools import lru_cache
from typing import NamedTuple

from errors.base.core.sql import as_json, run_sql
from errors.base.core.text import clean
from errors.base.jsontext import text
from errors.ingest.intake import Arrival, Refused
from errors.ingest.records import record_members
from errors.ingest.rows import ID_LENGTH
from errors.logs.clocks import when_it_happened
from errors.logs.rollups import SPAN_SECONDS
from errors.logs.routes import MAX_LENGTH, route_of

MAX_ATTEMPTS = 10**9

# FastAPI's {name}, Django's <int:name> and Express's :name.
_PLACEHOLDER = re.compile(r"(?<=/)(?:[^/]*[{<][^/]*|:[^/]+)")


class Count(NamedTuple):
    key: bytes | None
    series_id: int
    application_id: int
    service_name: str
    route: str
    # Since the epoch.
    minute: int
    attempts: int


@lru_cache(maxsize=16384)
def route_shape(route: str) -> str:
    """One spelling for a template and its paths, so that counts and logs meet however they name it."""
    return route_of(_PLACEHOLDER.sub("{id}", route[:MAX_LENGTH]), prefix="")


@lru_cache(maxsize=16384)
def series_id(application_id: int, service_name: str, route: str) -> int:
    """Of the AttemptSeries that a count, or a log, on this route belongs with."""
    named = f"{application_id}\x00{service_name}\x00{route_shape(route)}"
    return int.from_bytes(hashlib.sha256(named.encode()).digest()[:8], signed=True)


def read_count(raw: bytes, arrival: Arrival) -> Count:
    members = record_members(raw)
    service, endpoint, minute, attempts, event_id = (
        text(members.get(name, b"null"))
        for name in ("service_name", "endpoint", "minute", "attempts", "event_id")
    )
    if not (service and endpoint and minute):
        raise Refused("A count needs a `service_name`, an `endpoint` and a `minute`.")
    moment, unbelievable = when_it_happened(minute, arrival.received_at)
    if unbelievable:
        raise Refused(
            "`minute` must be an ISO 8601 or Unix time that is neither in the future nor before 2002."
        )
    amount = _whole_number(attempts)
    rules = arrival.rules
    service = clean(rules.masker.mask_text(service), ID_LENGTH)
    route = route_of(clean(rules.masker.mask_text(endpoint)), prefix=rules.application.path_prefix)
    minute_number = int(moment.timestamp() // 60)
    return Count(
        # Without an id, equal counts may come from two processes, so both are added.
        # One id may stand for a whole flush, with many endpoints and minutes.
        rules.digest("count", event_id, service, endpoint, str(minute_number)) if event_id else None,
        series_id(rules.application_id, service, route),
        rules.application_id,
        service,
        route_shape(route),
        minute_number,
        amount,
    )


def _whole_number(written: str) -> int:
    try:
        number = Decimal(written)
        if 0 <= number <= MAX_ATTEMPTS and number == int(number):
            return int(number)
    except InvalidOperation:
        pass
    raise Refused(f"`attempts` must be a whole number from 0 to {MAX_ATTEMPTS}.")


def write_counts(counts: Sequence[Count]) -> None:
    rows = [count._replace(key=None)._asdict() for count in counts if count.attempts]
    run_sql(__package__, "add_counts", {"counts": as_json(rows), "spans": SPAN_SECONDS})
