"""A write that succeeded: the journal's short entry, and the record that the portal gets."""

import hashlib
import json
from collections.abc import Mapping
from json.encoder import encode_basestring_ascii
from typing import Any

from errata_sdk.digests import body_sha256
from errata_sdk.headers import KEY_HEADER, tenant_names
from errata_sdk.replay_rules import ReplayRules
from errata_sdk.report import Request, iso_time

_ENTRY = (
    "route",
    "method",
    "path",
    "query_sha256",
    "body_sha256",
    "user_id",
    "idempotency_key",
    "correlation_id",
)


def entry_of(request: Request, started_at: float, headers: Mapping[str, str]) -> bytes:
    """A JSON array: the time in microseconds, the values of `_ENTRY`, then each header's name and value.

    This runs in every request, so all other work is left to `record_of`.
    """
    get, body = request.headers.get, request.body
    path, _, query = request.target.partition("?")
    values = [
        request.route or "",
        request.method,
        path,
        query and hashlib.sha256(query.encode()).hexdigest(),
        "" if body is None else body_sha256(body, get("content-type", ""), get("content-encoding", "")),
        request.user_id or "",
        get(KEY_HEADER, ""),
        request.context.correlation_id,
    ]
    for pair in headers.items():
        values += pair
    return b"[%d,%b]" % (round(started_at * 1e6), ",".join(map(encode_basestring_ascii, values)).encode())


def record_of(entry: bytes, rules: ReplayRules | None) -> dict[str, Any] | None:
    """None for a never-replay route. Raises ValueError for a torn entry."""
    started_at, *values = json.loads(entry)
    fields = {name: value for name, value in zip(_ENTRY, values, strict=False) if value}
    path, route = fields["path"], fields.pop("route", "")
    if rules and (rules.is_never_replayed(route or path) or rules.is_never_replayed(path)):
        return None
    pairs = values[len(_ENTRY) :]
    headers = dict(zip(pairs[::2], pairs[1::2], strict=True))
    kept = ("host", *tenant_names(tuple(headers), rules.tenant_headers if rules else frozenset()))
    return {
        "started_at": iso_time(started_at / 1e6),
        **fields,
        "headers": {name: headers[name] for name in kept if name in headers},
    }
