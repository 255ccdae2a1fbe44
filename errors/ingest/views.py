"""The endpoints that take records over HTTP. `ingest_path` declares one for any kind of record."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.urls import URLPattern, path
from django.utils import timezone
from rest_framework.request import Request
from rest_framework.serializers import Serializer

from errors.base.access.keys import bearer_token
from errors.base.access.roles import Access, Permission
from errors.base.core.encodings import inflate
from errors.base.core.problems import TooLarge, Unusable
from errors.base.jsontext import TooManyRecords, split_records
from errors.base.web.api import ApplicationViewSet
from errors.base.web.fast import FastRequest, FastResponse, FastView, RequestHead, for_django, whole_body
from errors.ingest.batches import Batch, Summary
from errors.ingest.intake import Arrival, Kind
from errors.ingest.isolating import store_usable
from errors.ingest.parcels import Read
from errors.ingest.queues import SERVER_QUEUE, IngestQueue
from errors.ingest.rules import Rules
from errors.ingest.schema import ingest_schema
from errors.ingest.senders import sender_with
from errors.logs.models import Source

JSON = [(b"content-type", b"application/json")]


class IngestView(FastView, ApplicationViewSet):
    """Takes one JSON object, an array or NDJSON.

    `create` and `answer_fast` read, store and answer with the same functions. The second also remembers keys,
    and lets requests share a commit.
    """

    access: Access = Access(view=Permission.INGEST, change=Permission.INGEST)
    fast_methods = ("POST",)
    queue = SERVER_QUEUE
    kind: Kind
    # The view of this address's other methods, where a higher package has one.
    other_methods: Callable[..., HttpResponseBase] | None = None

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if self.other_methods and request.method != "POST":
            return self.other_methods(request)
        return super().dispatch(request, *args, **kwargs)

    def create(self, request: Request) -> HttpResponse:
        read = self.reader(Rules(self.actor.application), RequestHead.of(request))
        summary, _ = store_request(request, self.queue, read)
        return for_django(_answer(summary))

    async def answer_fast(self, request: FastRequest) -> FastResponse:
        sender = await sender_with(bearer_token(request.header(b"authorization")))
        sender.actor.require(self.access.change)
        summary, _ = await self.queue.submit(request, self.reader(sender.rules, request))
        return _answer(summary)

    def reader(self, rules: Rules, request: RequestHead) -> Read:
        return partial(_read, self.kind, rules)


def ingest_path(
    route: str,
    kind: Kind,
    *,
    summary: str,
    record: type[Serializer],
    example: object = None,
    view: type[IngestView] = IngestView,
    **attributes: Any,
) -> URLPattern:
    """For a package's `api` list. `summary`, `record` and `example` only describe it in the schema."""
    described = ingest_schema(summary, record, example)(type(view.__name__, (view,), {"kind": kind}))
    pattern: URLPattern = path(route, described.as_view({"post": "create"}, **attributes), name=route)
    return pattern


def store_request(request: Request, queue: IngestQueue, read: Read) -> tuple[Summary, Any]:
    """Stores a request at once, within the size limit of the queue that the front would have put it in."""
    limit = queue.request_bytes
    body = inflate(whole_body(request, limit=limit), request.headers.get("Content-Encoding", ""), limit=limit)
    batch, note = read(body)
    return store_usable([batch])[0], note


def json_records(body: bytes) -> list[bytes]:
    try:
        return split_records(body, limit=settings.MAX_RECORDS)
    except TooManyRecords as error:
        raise TooLarge(f"The request holds more than {settings.MAX_RECORDS} records.") from error


def _read(kind: Kind, rules: Rules, body: bytes) -> tuple[Batch, None]:
    return Batch(json_records(body), kind, Arrival(rules, Source.HTTP, timezone.now())), None


def _answer(summary: Summary) -> FastResponse:
    if not (summary.accepted or summary.duplicates or summary.ignored):
        cause = summary.errors[0]["reason"] if summary.errors else "The body is empty."
        raise Unusable(f"No record could be used. {cause}", **vars(summary))
    return FastResponse(200, JSON, msgspec.json.encode(summary))
