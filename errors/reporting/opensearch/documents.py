"""A log as a document, named by the Elastic Common Schema. What that has no name for is under `errata`."""

from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

from errors.base.core.text import clean
from errors.base.jsontext import MalformedJson, members, text
from errors.logs.levels import ERROR, level_named
from errors.logs.models import ErrorLog

# Of one field. A hosted cluster may refuse a request over 10 MB.
MAX_TEXT_LENGTH = 100_000


class Subject(NamedTuple):
    log: ErrorLog
    application: str
    # See `owners`.
    user_hash: str


def _column(name: str) -> Callable[[Subject], Any]:
    return attrgetter(f"log.{name}")


def _body(subject: Subject) -> str:
    try:
        return bytes(subject.log.payload or b"").decode()
    except UnicodeDecodeError:
        return ""


def _level(subject: Subject) -> str:
    with suppress(MalformedJson):
        return level_named(text(members(subject.log.extra.encode()).get("level", b"null"))) or ERROR
    return ERROR


# Each field's type in the index, and its value.
FIELDS: dict[str, tuple[str, Callable[[Subject], Any]]] = {
    "@timestamp": ("date", _column("timestamp")),
    "message": ("text", _column("message")),
    "ecs.version": ("keyword", lambda _: "8.11.0"),
    "log.level": ("keyword", _level),
    "event.id": ("keyword", _column("event_id")),
    "event.created": ("date", _column("received_at")),
    "error.id": ("keyword", lambda subject: str(subject.log.id)),
    "error.code": ("keyword", _column("error_code")),
    "error.type": ("keyword", _column("exception_class")),
    "error.stack_trace": ("text", _column("stack_trace")),
    "service.name": ("keyword", _column("service_name")),
    "service.environment": ("keyword", _column("environment")),
    "service.version": ("keyword", _column("release")),
    "trace.id": ("keyword", _column("trace_id")),
    "user.id": ("keyword", _column("user_id")),
    "user.hash": ("keyword", attrgetter("user_hash")),
    "url.original": ("keyword", _column("endpoint")),
    "http.request.id": ("keyword", _column("correlation_id")),
    "http.request.method": ("keyword", _column("method")),
    "http.request.mime_type": ("keyword", _column("content_type")),
    "http.request.body.content": ("text", _body),
    "http.response.status_code": ("long", _column("http_status")),
    "errata.application": ("keyword", attrgetter("application")),
    # As text, since JavaScript rounds a number of this size.
    "errata.group": ("keyword", lambda subject: str(subject.log.group_id)),
    "errata.route": ("keyword", _column("route")),
    "errata.screen": ("keyword", _column("screen")),
    "errata.source": ("keyword", _column("source")),
    "errata.replay_id": ("keyword", _column("replay_id")),
    # JSON as text, so that no sender can add a field to the index or change one's type.
    "errata.headers": ("text", _column("headers")),
    "errata.extra": ("text", _column("extra")),
}


def document_of(subject: Subject) -> dict[str, Any]:
    document: dict[str, Any] = {}
    for name, (_, value_of) in FIELDS.items():
        if value := value_of(subject):
            *parents, leaf = name.split(".")
            holder = document
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[leaf] = clean(value, MAX_TEXT_LENGTH) if isinstance(value, str) else value
    return document
