"""A request's key, and its answer as the guard stores it."""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self
from urllib.parse import unquote

from errata_sdk.applied import Operation
from errata_sdk.digests import body_sha256
from errata_sdk.headers import KEY_HEADER
from errata_sdk.once.keys import Key, KeyReusedError, KeyRunningError, Transaction
from errata_sdk.report import Request


class KeyMissingError(Exception):
    def __init__(self) -> None:
        super().__init__("Send an Idempotency-Key header.")


# The status and headers of each.
REFUSALS: dict[type[Exception], tuple[int, dict[str, str]]] = {
    KeyMissingError: (400, {}),
    KeyRunningError: (409, {"Retry-After": "1"}),
    KeyReusedError: (422, {}),
}
NO_MIDDLEWARE = "The guard needs ErrataMiddleware."
NO_STREAMS = "The guard stores the answer, so it cannot be a stream or a file."
LATE_USER = "The user changed under the guard. A key belongs to its user, so authenticate before the guard."


class Answer(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes

    def encode(self) -> bytes:
        kept = [pair for pair in self.headers if pair[0].lower() != "set-cookie"]
        return json.dumps([self.status, kept]).encode() + b"\n" + self.body

    @classmethod
    def repeated(cls, stored: bytes) -> Self:
        head, _, body = stored.partition(b"\n")
        status, headers = json.loads(head)
        return cls(status, [*map(tuple, headers), ("idempotent-replayed", "true")], body)


def key_of(request: Request, tenant: Mapping[str, str], *, required: bool) -> Key | None:
    get = request.headers.get
    if not (sent := get(KEY_HEADER)):
        if required:
            raise KeyMissingError
        return None
    if request.body is None:
        content = get("content-length", "")
    else:
        content = body_sha256(request.body, get("content-type", ""), get("content-encoding", ""))
    scope = _scope(request.user_id, request.method, request.target, tenant.items())
    return Key.of(sent, *scope, content=content + unquote(request.target.partition("?")[2]))


def was_applied(transaction: Transaction, operation: Operation) -> bool | None:
    scope = _scope(operation.user_id, operation.method, operation.endpoint, operation.headers.items())
    keys = [Key.of(sent, *scope) for sent in operation.idempotency_keys]
    return transaction.applied(keys, guarded_since=operation.first_at if operation.guarded else None)


def _scope(user: str | None, method: str, target: str, tenant: Iterable[tuple[str, str]]) -> list[str]:
    # A replay comes to another host than the original did.
    lines = sorted(f"{name}:{value}" for name, value in tenant if value and name != "host")
    return [user or "", method, unquote(target.partition("?")[0]), *lines]
