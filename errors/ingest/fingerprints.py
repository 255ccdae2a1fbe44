"""Two hashes of an unmasked record: one finds a re-sent log, the other a repeated request."""

import os
import re
from itertools import chain, repeat
from uuid import UUID

from errors.ingest.records import TEXT_FIELDS, Record
from errors.ingest.rules import DIGEST_BYTES, Rules

_NAMED = (*TEXT_FIELDS, "route", "timestamp")
_BOUNDARY = re.compile(r'boundary=(?:"([^"]+)"|([^\s;]+))', re.IGNORECASE)


def receipt_key(record: Record, rules: Rules) -> bytes | None:
    """None without an id or a time: the same content may then be a second failure."""
    fields = record.fields
    if event_id := fields.get("event_id"):
        # Two services may number their events alike.
        return rules.digest("event", fields.get("service_name", ""), event_id)
    if not fields.get("timestamp"):
        return None
    pairs = [*map(fields.get, _NAMED, repeat("")), *chain.from_iterable(sorted(record.headers.items()))]
    sizes = f"{record.http_status} {len(record.extra)} {record.body is None}"
    return rules.digest("content", sizes, *pairs, data=record.extra + (record.body or b""))


def operation_fingerprint(record: Record, rules: Rules) -> UUID:
    """Finds an operation that was stored in format 1, so it must never change. `work` has today's keys."""
    get = record.fields.get
    user, correlation_id = get("user_id", ""), get("correlation_id", "")
    who = (user, "" if user else correlation_id)
    request = (
        get("service_name", ""),
        get("method", "").upper(),
        get("endpoint", ""),
        record.operation_salt.hex(),
    )
    if key := get("idempotency_key"):
        digest = rules.digest("keyed", *who, *request, key)
    elif record.body is not None:
        digest = rules.digest(
            "body", *who, *request, data=without_boundary(record.body, get("content_type", ""))
        )
    elif correlation_id:
        digest = rules.digest("request", user, correlation_id, *request)
    else:
        digest = os.urandom(DIGEST_BYTES)
    return UUID(bytes=digest)


def without_boundary(body: bytes, content_type: str) -> bytes:
    """A phone makes a new multipart boundary for each try."""
    boundary = _BOUNDARY.search(content_type)
    if boundary is None:
        return body
    return body.replace(b"--" + (boundary[1] or boundary[2]).encode(errors="replace"), b"--")
