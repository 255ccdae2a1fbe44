"""POST /api/NUMBER/envelope/ and /store/. The key decides the application, so any number will do."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial

import msgspec
from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_view, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request

from errors.base.access.roles import Permission
from errors.base.core.problems import Unauthenticated
from errors.base.core.text import clean
from errors.base.web.api import ApplicationViewSet
from errors.base.web.fast import FastRequest, FastResponse, FastView, RequestHead, for_django
from errors.ingest.batches import Batch
from errors.ingest.intake import Arrival, Kind
from errors.ingest.models import IgnoreReason
from errors.ingest.parcels import Read
from errors.ingest.public import CORS, PREFLIGHT, PUBLIC_QUEUE, spend_allowance
from errors.ingest.queues import SERVER_QUEUE, IngestQueue
from errors.ingest.rules import Rules
from errors.ingest.senders import Sender, load_sender, sender_with
from errors.ingest.sources.sentry.envelopes import Envelope, enclosed_events, parse_bare_event, parse_envelope
from errors.ingest.sources.sentry.logs import SERVER_EVENT
from errors.ingest.views import JSON, IngestView, store_request
from errors.logs.models import Source

_named_key = re.compile(r"(?:\bsentry_key\s*=\s*|^Bearer +)(\w+)", re.ASCII).search
_RECEIPT = inline_serializer("EnvelopeReceipt", {"id": serializers.CharField(required=False)})
MAX_PROJECT_DIGITS = 20


class EnvelopeView(FastView, ApplicationViewSet):
    # The key may be inside the body, so it is checked as the envelope is read.
    authentication_classes = permission_classes = []
    access = IngestView.access
    fast_methods = ("POST",)
    preflight, cors = PREFLIGHT, CORS
    # What the events that come with a mobile key become. Given to `as_view`.
    public_kind: Kind | None = None
    parse = staticmethod(parse_envelope)

    @extend_schema(
        summary="Store a Sentry SDK's events",
        tags=["error-logs"],
        request={"application/x-sentry-envelope": OpenApiTypes.BINARY},
        responses={200: _RECEIPT},
    )
    def create(self, request: Request, project_number: int) -> HttpResponse:
        """The key may also be `sentry_key` in X-Sentry-Auth or the query, or be in the envelope's `dsn`.
        A `mobile` key's events become mobile logs. Items other than events are skipped."""
        head = RequestHead.of(request)
        sender = load_sender(key) if (key := _key_of(head)) else None
        _, event_id = store_request(request, *self._queue_and_reader(sender, head, request.path_info))
        return for_django(_answer(event_id))

    async def answer_fast(self, request: FastRequest) -> FastResponse:
        sender = await sender_with(key) if (key := _key_of(request)) else None
        queue, read = self._queue_and_reader(sender, request, request.scope["path"])
        _, event_id = await queue.submit(request, read)
        return _answer(event_id)

    def _queue_and_reader(
        self, sender: Sender | None, request: RequestHead, path: str
    ) -> tuple[IngestQueue, Read]:
        """Until its key is known to be a server's, a request shares no queue with the server logs."""
        assert self.public_kind is not None
        rules, public = (sender.rules, _is_public(sender)) if sender else (None, True)
        project = path.split("/")[2][:MAX_PROJECT_DIGITS]
        read = partial(_read, self.parse, self.public_kind, rules, public, request.address, project)
        return PUBLIC_QUEUE if public else SERVER_QUEUE, read


@extend_schema_view(
    create=extend_schema(
        summary="Store an older Sentry SDK's event",
        description="The key may also be `sentry_key` in X-Sentry-Auth or the query.",
        request={"application/json": OpenApiTypes.OBJECT},
    )
)
class StoreView(EnvelopeView):
    parse = staticmethod(parse_bare_event)


def _read(
    parse: Callable[[bytes], Envelope],
    public_kind: Kind,
    rules: Rules | None,
    public: bool,
    address: str,
    project: str,
    body: bytes,
) -> tuple[Batch, str]:
    envelope = parse(body)
    if rules is None:
        sender = _tunnelled_sender(envelope.key)
        rules, public = sender.rules, _is_public(sender)
    events = enclosed_events(envelope, project)
    if public and events:
        spend_allowance(rules.application_id, address, logs=len(events), size=sum(map(len, events)))
    arrival = Arrival(rules, Source.SENTRY, timezone.now())
    # A public key spends no allowance on these, so they must cost no write.
    others = Counter({(IgnoreReason.NOT_AN_EVENT.value, ""): envelope.others})
    batch = Batch(
        events, public_kind if public else SERVER_EVENT, arrival, ignored=None if public else +others
    )
    return batch, clean(envelope.event_id, 64)


def _answer(event_id: str) -> FastResponse:
    return FastResponse(200, JSON, msgspec.json.encode({"id": event_id} if event_id else {}))


def _key_of(request: RequestHead) -> str:
    for place in (request.header(b"x-sentry-auth"), request.query, request.header(b"authorization")):
        if found := _named_key(place):
            return found[1]
    return ""


def _tunnelled_sender(key: str) -> Sender:
    if not key:
        raise Unauthenticated("Send a key in X-Sentry-Auth, as ?sentry_key=, or in the envelope's `dsn`.")
    return load_sender(key)


def _is_public(sender: Sender) -> bool:
    """Raises Forbidden for a key that may write nothing."""
    if sender.actor.can(Permission.INGEST):
        return False
    sender.actor.require(Permission.INGEST_MOBILE)
    return True
