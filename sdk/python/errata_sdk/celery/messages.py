"""A task's message as the worker received it."""

import inspect
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from errata_sdk.headers import APPLIED_HEADER, KEY_HEADER, REPLAY_HEADER

METHOD = "TASK"
JSON = "application/json"
CORRELATION = "x-correlation-id"
USER = "errata-user"
ATTEMPT = "x-replay-attempt"
# "maybe" on a retry, when an earlier try may have done a part of the work.
APPLIED = APPLIED_HEADER.lower()
# The properties that reach the task's process carry the message under this name.
STOWAWAY = "errata"

# They repeat the body, and the portal refuses a report that is too large.
_MAX_NAMED_CHARS = 100_000
_MAX_ALL_NAMED_CHARS = 1_000_000


class Message(NamedTuple):
    """`body` is None unless it is JSON. `delivery` is Celery's `delivery_info`, with `reply_to`."""

    name: str
    id: str
    headers: Mapping[str, Any]
    delivery: Mapping[str, Any]
    body: bytes | None
    started_at: float

    @property
    def key(self) -> str:
        return text_header(self.headers, KEY_HEADER) or self.id

    @property
    def replay_id(self) -> str | None:
        return text_header(self.headers, REPLAY_HEADER)


def text_header(headers: Mapping[str, Any], name: str) -> str | None:
    value = headers.get(name)
    return value if isinstance(value, str) else None


def correlation_id_of(headers: Mapping[str, Any]) -> str | None:
    """A task that no request started goes by the id of its canvas's first task."""
    return text_header(headers, CORRELATION) or text_header(headers, "root_id")


def json_body(request: Any) -> bytes | None:
    """Of a worker's request, where protocol 1 leaves no content type, or of a broker's message."""
    if request.content_type != JSON:
        return None
    body = request.body
    return body.encode() if isinstance(body, str) else bytes(body)


def queue_of(app: Any, delivery: Mapping[str, Any]) -> str | None:
    """A broker tells only how a message was routed. None if several of this worker's queues fit that."""
    exchange, key = delivery.get("exchange"), delivery.get("routing_key") or ""
    if not exchange:
        return key or None
    queues = list(app.amqp.queues.consume_from.values())
    bindings = [(queue.name, each) for queue in queues for each in (*queue.bindings, queue) if each.exchange]
    # RabbitMQ's delayed delivery goes through exchanges of its own, and puts the delay before the key.
    if exchange.startswith("celery_delayed_"):
        key = key.split(".", 28)[-1]
    else:
        bindings = [(name, each) for name, each in bindings if each.exchange.name == exchange]
    by_key = {name for name, each in bindings if _routes(each.routing_key.split("."), key.split("."))}
    found = by_key or {name for name, _ in bindings} or {queue.name for queue in queues}
    return found.pop() if len(found) == 1 else None


def _routes(pattern: list[str], words: list[str]) -> bool:
    """As a topic exchange matches."""
    if pattern[:1] == ["#"]:
        return any(_routes(pattern[1:], words[skipped:]) for skipped in range(len(words) + 1))
    if not (pattern and words):
        return pattern == words
    return pattern[0] in ("*", words[0]) and _routes(pattern[1:], words[1:])


def named_arguments(app: Any, message: Message) -> list[dict[str, Any]]:
    """The positional arguments of the task and of those that it starts. Masking goes by names."""
    body = json.loads(message.body or b"[[], {}, {}]")
    found, room = [], _MAX_ALL_NAMED_CHARS
    for name, values in chain([(message.name, body[0])], _calls_in(body)):
        if room > 0 and (named := _named(app.tasks.get(name), values)):
            found.append(named)
            room -= len(str(named))
    return found


def _calls_in(body: Any) -> Iterator[tuple[str, list[Any]]]:
    for signature in signatures_in(body):
        yield signature["task"], signature["args"]
        if not signature.get("immutable"):
            # The result of the task before it may go first.
            yield signature["task"], [None, *signature["args"]]
    for each in _objects_in(body):
        # An error callback may get the request, the exception and the traceback first.
        for errback in signatures_in([each.get("errbacks"), each.get("link_error")]):
            yield errback["task"], [None, None, None, *errback["args"]]
        match each:
            # The arguments of `map`, `starmap` and `chunks`.
            case {"task": {"task": str() as name}, "it": list() as items}:
                yield from ((name, item if isinstance(item, list) else [item]) for item in items)


def signatures_in(value: Any) -> Iterator[dict[str, Any]]:
    for each in _objects_in(value):
        if isinstance(each.get("task"), str) and isinstance(each.get("args"), list):
            yield each


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _objects_in(each)


def _named(task: Any, values: list[Any]) -> dict[str, Any]:
    with suppress(AttributeError, ValueError):
        parameters = inspect.signature(task.run).parameters.values()
        named = {
            each.name: values[place:] if each.kind == each.VAR_POSITIONAL else values[place]
            for place, each in enumerate(parameters)
            if each.kind <= each.VAR_POSITIONAL and place < len(values)
        }
        return {name: value for name, value in named.items() if 0 < len(str(value)) <= _MAX_NAMED_CHARS}
    return {}
