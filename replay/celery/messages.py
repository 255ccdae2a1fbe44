"""A failed task as it goes back to its queue."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from replay.celery.canvas import EMBEDDED, read_canvas
from replay.celery.config import CeleryTarget
from replay.transport.exceptions import RefusedError

JSON = "application/json"

# What the first delivery added, and what RabbitMQ would route by. The body was reported uncompressed.
_STRIPPED = re.compile(
    r"x-(first-|last-)?death.*|x-delivery-count|B?CC|redelivered|compression|errata-applied"
)
_QUEUE = re.compile(r"[^\x00-\x1f\ud800-\udfff]{1,255}")
_CHANGED = "(changed in Errata)"


@dataclass(frozen=True, slots=True, kw_only=True)
class SavedTask:
    name: str
    # The log's `task` member, as JSON.
    envelope: bytes = field(repr=False)
    body: bytes = field(repr=False)
    content_type: str
    is_changed: bool
    replay_id: str
    attempt: int
    idempotency_key: str
    user_id: str = ""
    correlation_id: str = ""


class Publication(NamedTuple):
    queue: str
    body: bytes
    headers: dict[str, Any]
    properties: dict[str, Any]


def read_envelope(envelope: bytes) -> dict[str, Any]:
    """Raises RefusedError unless it has a usable `queue`, and `headers` with an `id`."""
    match json.loads(envelope or b"{}"):
        case {"headers": {"id": str()}} as members:
            if isinstance(queue := members.get("queue"), str) and _QUEUE.fullmatch(queue):
                return dict(members)
            raise RefusedError("no_queue")
    raise RefusedError("bad_task")


def publication_of(target: CeleryTarget, task: SavedTask) -> Publication:
    """Raises RefusedError. It keeps the task's id, under which its result and its chain are known."""
    if task.content_type != JSON:
        raise RefusedError("not_json")
    envelope, canvas = read_envelope(task.envelope), read_canvas(task.body)
    target.check_tasks([task.name, *canvas.started])
    headers = {
        name: value
        for name, value in envelope["headers"].items()
        if name not in EMBEDDED and not _STRIPPED.fullmatch(name)
    }
    headers |= {"task": task.name, "eta": None, "expires": None, "retries": 0}
    headers |= {"x-replay-id": task.replay_id, "x-replay-attempt": task.attempt}
    known = {
        "idempotency-key": task.idempotency_key,
        "x-correlation-id": task.correlation_id,
        "errata-user": task.user_id,
    }
    headers |= {name: value for name, value in known.items() if value}
    if task.is_changed:
        headers |= {"argsrepr": _CHANGED, "kwargsrepr": _CHANGED}
    properties = {"correlation_id": headers["id"]}
    if isinstance(reply_to := envelope.get("reply_to"), str):
        properties["reply_to"] = reply_to
    # On Redis a priority is a list of its own, under a name that only the service's settings know.
    if target.is_amqp and (priority := envelope.get("priority")) in range(256):
        properties["priority"] = int(priority or 0)
    return Publication(envelope["queue"], canvas.body, headers, properties)
