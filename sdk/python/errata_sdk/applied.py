"""Answers the portal's signed question "was this applied?"."""

import asyncio
import inspect
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from errata_sdk.asgi import Scope, Send
from errata_sdk.asgi_body import Receive
from errata_sdk.context import current_replay

logger = logging.getLogger("errata_sdk")


@dataclass(frozen=True)
class Operation:
    """A request whose outcome the portal does not know. `headers` are those that name its tenant."""

    replay_id: str
    idempotency_keys: tuple[str, ...]
    correlation_ids: tuple[str, ...]
    user_id: str | None
    method: str
    endpoint: str
    headers: Mapping[str, str]
    first_at: datetime
    # Its logs say that all of its work was under the guard.
    guarded: bool = False


# True if all of the work was applied, False if none of it was, None if the service cannot tell.
Check = Callable[[Operation], bool | None] | Callable[[Operation], Awaitable[bool | None]]


class _RefusedError(Exception):
    def __init__(self, status: int, detail: str) -> None:
        self.answer = status, json.dumps({"detail": detail}).encode()


class AppliedEndpoint:
    """An ASGI endpoint: `app.add_route("/errata/applied", AppliedEndpoint(check), methods=["POST"])`."""

    def __init__(self, check: Check) -> None:
        self._check = check

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body, has_more = b"", current_replay() is not None
        while has_more:
            message = await receive()
            body, has_more = body + message.get("body", b""), message.get("more_body", False)
        status, content = await answer_async(body, self._check)
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(content))]
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": content})


def answer(body: bytes, check: Check) -> tuple[int, bytes]:
    try:
        operations = _admit(body)
    except _RefusedError as refusal:
        return refusal.answer
    return _encode({operation.replay_id: _try(check, operation) for operation in operations})


async def answer_async(body: bytes, check: Check) -> tuple[int, bytes]:
    """Runs a plain `check` on a thread."""
    try:
        operations = _admit(body)
    except _RefusedError as refusal:
        return refusal.answer
    results = {}
    for operation in operations:
        result = await asyncio.to_thread(_try, check, operation)
        try:
            results[operation.replay_id] = await result if inspect.isawaitable(result) else result
        except Exception:
            _log_failure(operation)
    return _encode({operation.replay_id: None for operation in operations} | results)


def _admit(body: bytes) -> list[Operation]:
    if current_replay() is None:
        raise _RefusedError(401, "This needs the portal's signature, ErrataMiddleware and a replay secret.")
    try:
        return [_operation(item) for item in json.loads(body)["operations"]]
    except (KeyError, TypeError, ValueError) as error:
        raise _RefusedError(400, f"The body is not a list of operations: {error!r}.") from error


def _operation(item: Any) -> Operation:
    return Operation(
        replay_id=str(item["replay_id"]),
        idempotency_keys=tuple(item["idempotency_keys"]),
        correlation_ids=tuple(item["correlation_ids"]),
        user_id=item.get("user_id") or None,
        method=item["method"],
        endpoint=item["endpoint"],
        headers=dict(item.get("headers") or {}),
        first_at=datetime.fromisoformat(item["first_at"]),
        guarded=item.get("guarded") is True,
    )


def _try(check: Check, operation: Operation) -> object:
    try:
        return check(operation)
    except Exception:
        _log_failure(operation)
        return None


def _log_failure(operation: Operation) -> None:
    logger.exception("Cannot tell whether operation %s was applied.", operation.replay_id)


def _encode(results: Mapping[str, object]) -> tuple[int, bytes]:
    if odd := {type(result).__name__ for result in results.values() if not isinstance(result, bool | None)}:
        logger.error("The check must return True, False or None, not %s.", ", ".join(sorted(odd)))
    words = {
        replay_id: "yes" if result is True else "no" if result is False else "unknown"
        for replay_id, result in results.items()
    }
    return 200, json.dumps({"applied": words}).encode()
