"""The intake of operation counts: reads each record, and adds them to the roll-up."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

from django.utils.translation import gettext_noop

from errors.base.core.sql import as_json, run_sql
from errors.base.core.text import clean
from errors.base.jsontext import text
from errors.ingest.intake import Arrival, Kind, Refused
from errors.ingest.reasons import template
from errors.ingest.receipts import when_new
from errors.ingest.records import record_members
from errors.ingest.rows import ID_LENGTH
from errors.logs.clocks import when_it_happened
from errors.logs.environments import environment_of
from errors.logs.rollups import SPAN_SECONDS
from errors.logs.routes import route_of
from errors.reporting.metrics.attempts import MAX_ATTEMPTS, Count, route_shape, series_id
from errors.reporting.metrics.user_routes import without_users

BAD_ATTEMPTS = template(gettext_noop("`attempts` must be a whole number from 0 to %(most)s."))


def read_count(raw: bytes, arrival: Arrival) -> Count:
    members = record_members(raw)
    service, endpoint, minute, attempts, event_id, spelling = (
        text(members.get(name, b"null"))
        for name in ("service_name", "endpoint", "minute", "attempts", "event_id", "environment")
    )
    if not (service and endpoint and minute):
        raise Refused(gettext_noop("A count needs a `service_name`, an `endpoint` and a `minute`."))
    moment, implausible = when_it_happened(minute, arrival.first_received_at)
    if implausible:
        raise Refused(
            gettext_noop(
                "`minute` must be an ISO 8601 or Unix time that is neither in the future nor before 2002."
            )
        )
    amount = _whole_number(attempts)
    rules = arrival.rules
    service = clean(rules.masker.mask_text(service), ID_LENGTH)
    route = route_of(clean(rules.masker.mask_text(endpoint)), prefix=rules.application.path_prefix)
    environment = spelling and environment_of(clean(rules.masker.mask_text(spelling), ID_LENGTH))
    minute_number = int(moment.timestamp() // 60)
    identity = (event_id, service, endpoint, str(minute_number), *filter(None, [environment]))
    return Count(
        # Without an id, equal counts may come from two processes, so both are added.
        # One id may stand for a whole flush, with many endpoints and minutes.
        rules.digest("count", *identity) if event_id else None,
        series_id(rules.application_id, service, route, environment),
        rules.application_id,
        service,
        route_shape(route),
        environment,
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
    raise Refused(BAD_ATTEMPTS % {"most": MAX_ATTEMPTS})


def write_counts(counts: Sequence[Count]) -> None:
    rows = [count._replace(key=None)._asdict() for count in without_users(counts) if count.attempts]
    run_sql(__package__, "add_counts", {"counts": as_json(rows), "spans": SPAN_SECONDS})


OPERATION_COUNT = Kind("count", read_count, when_new(write_counts))
