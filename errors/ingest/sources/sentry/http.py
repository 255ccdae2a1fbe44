"""POST /api/NUMBER/envelope/. The key decides the application, so any number will do."""

import re
from functools import partial

import msgspec
from django.utils import timezone

from errors.base.access.roles import Permission
from errors.base.core.problems import Unauthenticated
from errors.base.core.text import clean
from errors.base.web.fast import FastRequest, FastResponse
from errors.ingest.batches import Batch
from errors.ingest.http import JSON
from errors.ingest.intake import Arrival
from errors.ingest.lanes import SERVER_LANE
from errors.ingest.rules import Rules
from errors.ingest.senders import Sender, load_sender, sender_with
from errors.ingest.sources.sentry.envelopes import parse_envelope
from errors.ingest.sources.sentry.logs import PUBLIC_EVENT, SERVER_EVENT
from errors.logs.models import Source
from errors.mobile.allowance import spend_allowance
from errors.mobile.http import PUBLIC_LANE, address_of, with_cors

_named_key = re.compile(r"(?:\bsentry_key\s*=\s*|^Bearer +)(\w+)", re.ASCII).search


@with_cors
async def envelope_endpoint(request: FastRequest) -> FastResponse:
    key = _key_of(request)
    sender = await sender_with(key) if key else None
    rules, public = (sender.rules, _is_public(sender)) if sender else (None, True)
    # Until its key is known to be a server's, a request shares no queue with the server logs.
    lane = PUBLIC_LANE if public else SERVER_LANE
    _, event_id = await lane.exchange(request, partial(_read, rules, public, address_of(request)))
    return FastResponse(200, JSON, msgspec.json.encode({"id": event_id} if event_id else {}))


def _read(rules: Rules | None, public: bool, address: str, body: bytes) -> tuple[Batch, str]:
    envelope = parse_envelope(body)
    if rules is None:
        sender = _tunnelled_sender(envelope.key)
        rules, public = sender.rules, _is_public(sender)
    events = envelope.events
    if public and events:
        spend_allowance(rules.application_id, address, logs=len(events), size=sum(map(len, events)))
    arrival = Arrival(rules, Source.SENTRY, timezone.now())
    return Batch(events, PUBLIC_EVENT if public else SERVER_EVENT, arrival), clean(envelope.event_id, 64)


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
