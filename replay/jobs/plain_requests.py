"""Groups operations that the rules cannot tell apart, so that a preview asks once and reads no body."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from errors.base.core.prepared import run_prepared_sql
from errors.base.core.sql import id_array
from errors.logs.originals import Original, unseal_original
from replay.models import Operation
from replay.operations.requests import Request
from replay.operations.revisions import Body
from replay.transactions.rows import partial_row

MAX_BYTES = 4096

_SHARED = (
    *("state", "no_replay", "work_state", "withheld", "doubt", "service_name", "environment"),
    *("method", "host", "route", "keyed", "derived_key", "rekeyed"),
)
_UNCHANGED = {"dead_letter": False, "edited": False, "revision": 0}
# Only a message's replay id and attempt number come from these.
_NAMELESS = {"id": 0, "salt": 0, "attempts": 0}

# An operation's id, log_id, attempts, first_at and user_id.
Member = tuple[int, int, int, datetime, str]


class Alike(NamedTuple):
    # Has only the columns that the members share. A rule that reads another raises DoesNotExist.
    operation: Operation
    # Without its body and ids, on which no refusal depends. None when they are not replayable.
    request: Request | None
    members: list[Member]


def plain_requests(operation_ids: Collection[int]) -> Iterator[Alike]:
    """Leaves out tasks, dead letters, long requests, and those that were changed or have lost their log."""
    groups: dict[tuple[Any, ...], list[Member]] = defaultdict(list)
    where = {"ids": id_array(operation_ids), "max_bytes": MAX_BYTES}
    for row in run_prepared_sql(__package__, "plain_requests", where):
        member, codes, sealed, head, shared = row[:5], row[5], row[6], row[7:12], row[12:]
        groups[tuple(codes), _sealed_head(sealed) if sealed else head, shared].append(member)
    for (codes, head, shared), members in groups.items():
        columns = dict(zip(_SHARED, shared, strict=True), error_codes=list(codes), **_UNCHANGED, **_NAMELESS)
        operation = partial_row(Operation, columns)
        yield Alike(operation, None if operation.no_replay else _request(*head), members)


def _sealed_head(sealed: bytes) -> tuple[str, str, str, bool, str]:
    exact = unseal_original(sealed)
    return exact.method, exact.endpoint, exact.content_type, bool(exact.user_id), json.dumps(exact.headers)


def _request(method: str, endpoint: str, content_type: str, has_user: bool, headers: str) -> Request:
    exact = Original(
        method=method,
        endpoint=endpoint,
        content_type=content_type,
        user_id="someone" if has_user else "",
        correlation_id="",
        idempotency_key="any",
        headers=json.loads(headers) if headers else {},
        body=b"",
    )
    return Request(exact, exact, Body(b"", b""))
