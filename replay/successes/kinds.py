"""Reads the two records of POST /api/v1/successes: a success, and a reporter's checkpoint."""

import hashlib
import math
import re
from datetime import timedelta
from uuid import UUID

from django.utils.translation import gettext_noop

from errors.base.core.text import clean
from errors.base.jsontext import text
from errors.ingest.intake import Arrival, Kind, Refused
from errors.ingest.records import read_headers, record_members
from errors.ingest.work import MAX_NAME_LENGTH, OVERWRITES, READS, RequestDigests, host_of
from errors.logs.clocks import when_it_happened
from errors.logs.routes import route_of
from replay.successes.storing import KEPT_FOR, Checkpoint, SuccessRow, user_key, write_successes

_SHA256 = re.compile("([0-9a-f]{64})?")
_OF_NOTHING = hashlib.sha256().hexdigest()


def read_success(raw: bytes, arrival: Arrival) -> SuccessRow | Checkpoint | None:
    members = record_members(raw)
    headers = read_headers(members.pop("headers", None))
    fields = {name: text(value) for name, value in members.items()}
    if not fields.get("service_name"):
        raise Refused(gettext_noop("A success or a checkpoint needs a `service_name`."))
    return _checkpoint(fields, arrival) if fields.get("reporter") else _success(fields, headers, arrival)


def _success(fields: dict[str, str], headers: dict[str, str], arrival: Arrival) -> SuccessRow | None:
    rules, method, path = arrival.rules, fields.get("method", "").upper(), fields.get("path", "")
    if not (method and path) or "?" in path:
        raise Refused(gettext_noop("A success needs a `method`, and a `path` without its query."))
    started_at, unbelievable = when_it_happened(fields.get("started_at", ""), arrival.first_received_at)
    if unbelievable or not fields.get("started_at"):
        raise Refused(
            gettext_noop(
                "`started_at` must be an ISO 8601 or Unix time, neither in the future nor before 2002."
            )
        )
    query, body = (fields.get(name, "").lower() for name in ("query_sha256", "body_sha256"))
    if not (_SHA256.fullmatch(query) and _SHA256.fullmatch(body)):
        raise Refused(gettext_noop("`query_sha256` and `body_sha256` must each be 64 hexadecimal digits."))
    route = route_of(path, prefix=rules.application.path_prefix)
    # A replay counts at its original's time, which its operation has.
    if method in READS or fields.get("replay_id") or rules.never_replay.holds(route=route, endpoint=path):
        return None
    request = RequestDigests(fields, headers, path, "" if query == _OF_NOTHING else query, body)
    request_key, path_key = request.keys(rules)
    return SuccessRow(
        rules.application_id,
        started_at,
        request_key,
        path_key if method in OVERWRITES else None,
        user_key(rules, fields.get("user_id", "")),
        host_of(headers, rules),
    )


def _checkpoint(fields: dict[str, str], arrival: Arrival) -> Checkpoint:
    try:
        lag_seconds = float(fields.get("lag_seconds", ""))
    except ValueError:
        lag_seconds = math.nan
    if not lag_seconds >= 0:
        raise Refused(gettext_noop("A checkpoint needs `lag_seconds`, a number that is not negative."))
    service, environment = fields["service_name"], fields.get("environment", "")
    return Checkpoint(
        arrival.rules.application_id,
        UUID(bytes=arrival.rules.digest("reporter", service, environment, fields["reporter"])),
        clean(service, MAX_NAME_LENGTH),
        clean(environment, MAX_NAME_LENGTH).casefold(),
        arrival.first_received_at - timedelta(seconds=min(lag_seconds, KEPT_FOR.total_seconds())),
        arrival.first_received_at,
        fields.get("closed", "").lower() == "true",
    )


SUCCESS = Kind("success", read_success, write_successes)
