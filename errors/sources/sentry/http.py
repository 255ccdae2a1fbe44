"""POST /api/NUMBER/envelope/. The key decides the application, so any number will do."""

import re

import msgspec
from django.utils import timezone

from errors.access.roles import Permission
from errors.core.problems import Unauthenticated
from errors.core.text import clean
from errors.ingest.batches import Batch
from errors.ingest.http import JSON
from errors.ingest.intake import Arrival
from errors.ingest.lanes import SERVER_LANE
from errors.ingest.senders import Sender, load_sender, sender_with
from errors.logs.models import Source
from errors.mobile.allowance import spend_allowance
from errors.mobile.http import receive_public, with_cors
from errors.sources.sentry.envelopes import parse_envelope
from errors.sources.sentry.logs import PUBLIC_EVENT, SERVER_EVENT
from errors.web.fast import FastRequest, FastResponse

_named_key = re.compile(r"(?:\bsentry_key\s*=\s*|^Bearer +)(\w+)", re.ASCII).search


@with_cors
async def envelope_endpoint(request: FastRequest) -> FastResponse:
    key = _key_of(request)
    named = await sender_with(key) if key else None
    receipt = {}

    def read(body: bytes, address: str = "") -> Batch:
        envelope = parse_envelope(body)
        if envelope.event_id:
            receipt["id"] = clean(envelope.event_id, 64)
        sender = named or _tunnelled_sender(envelope.key)
        public, events = _is_public(sender), envelope.events
        if public and events:
            spend_allowance(
                sender.rules.application_id, address, logs=len(events), size=sum(map(len, events))
            )
        arrival = Arrival(sender.rules, Source.SENTRY, timezone.now())
        return Batch(events, PUBLIC_EVENT if public else SERVER_EVENT, arrival)

    # Until its key is known to be a server's, a request shares no queue with the server logs.
    receive = SERVER_LANE.receive if named and not _is_public(named) else receive_public
    await receive(request, read)
    return FastResponse(200, JSON, msgspec.json.encode(receipt))


def _key_of(request: FastRequest) -> str:
    query = request.scope["query_string"].decode("latin-1")
    for place in (request.header(b"x-sentry-auth"), query, request.header(b"authorization")):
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
