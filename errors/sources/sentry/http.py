"""POST /api/NUMBER/envelope/. The key decides the application, so any number will do."""

import re
from concurrent.futures import ThreadPoolExecutor

import msgspec
from django.utils import timezone

from errors.access.roles import Permission
from errors.core.problems import Unauthenticated
from errors.core.text import clean
from errors.ingest.batches import Batch
from errors.ingest.committer import Committer
from errors.ingest.encodings import inflate
from errors.ingest.http import JSON, REQUEST_OVERHEAD_BYTES, receive
from errors.ingest.intake import Arrival, Kind
from errors.ingest.senders import Sender, load_sender, sender_with
from errors.logs.models import Source
from errors.mobile.allowance import MAX_REQUEST_BYTES, spend_allowance
from errors.mobile.http import CORS
from errors.sources.sentry.envelopes import Envelope, parse_envelope
from errors.sources.sentry.logs import PUBLIC_EVENT, SERVER_EVENT
from errors.web.clients import client_address
from errors.web.fast import FastRequest, FastResponse, response_to
from errors.web.threads import in_thread

_named_key = re.compile(r"(?:\bsentry_key\s*=\s*|^Bearer +)(\w+)", re.ASCII).search

# Anyone can reach these, so server logs do not share them.
_public_committer = Committer()
_public_reader = ThreadPoolExecutor(1, "read-sentry")


async def envelope_endpoint(request: FastRequest) -> FastResponse:
    try:
        event_id = await _store(request)
        response = FastResponse(
            200, JSON, msgspec.json.encode({"id": clean(event_id, 64)} if event_id else {})
        )
    except Exception as error:
        response = response_to(error)
    return response._replace(headers=[*response.headers, *CORS])


async def _store(request: FastRequest) -> str:
    """Returns the envelope's event id."""
    key = _key_of(request)
    sender = await sender_with(key) if key else None
    envelope = Envelope("", "", [])

    if sender and not _is_public(sender):

        def read(body: bytes) -> Batch:
            nonlocal envelope
            envelope = parse_envelope(body)
            return _batch(envelope, SERVER_EVENT, sender)

        await receive(request, read)
        return envelope.event_id

    peer = (request.scope.get("client") or [""])[0]
    address = client_address(peer, request.header(b"x-forwarded-for"))
    body = bytearray()

    def read_public() -> Batch:
        nonlocal envelope
        envelope = parse_envelope(
            inflate(bytes(body), request.header(b"content-encoding"), limit=MAX_REQUEST_BYTES)
        )
        return _public_batch(envelope, sender, address)

    with _public_committer.admission() as hold:

        def keep(chunk: bytes) -> None:
            hold(len(chunk))
            body.extend(chunk)

        hold(REQUEST_OVERHEAD_BYTES)
        await request.read_body(keep, limit=MAX_REQUEST_BYTES)
        await _public_committer.commit(await in_thread(read_public, _public_reader))
    return envelope.event_id


def _key_of(request: FastRequest) -> str:
    query = request.scope["query_string"].decode("latin-1")
    for place in (request.header(b"x-sentry-auth"), query, request.header(b"authorization")):
        if found := _named_key(place):
            return found[1]
    return ""


def _is_public(sender: Sender) -> bool:
    """Raises Forbidden for a key that may write nothing."""
    if sender.actor.can(Permission.INGEST):
        return False
    sender.actor.require(Permission.INGEST_MOBILE)
    return True


def _public_batch(envelope: Envelope, sender: Sender | None, address: str) -> Batch:
    if sender is None and not envelope.key:
        raise Unauthenticated("Send a key in X-Sentry-Auth, as ?sentry_key=, or in the envelope's `dsn`.")
    sender = sender or load_sender(envelope.key)
    if not _is_public(sender):
        return _batch(envelope, SERVER_EVENT, sender)
    if events := envelope.events:
        spend_allowance(sender.rules.application_id, address, logs=len(events), size=sum(map(len, events)))
    return _batch(envelope, PUBLIC_EVENT, sender)


def _batch(envelope: Envelope, kind: Kind, sender: Sender) -> Batch:
    return Batch(envelope.events, kind, Arrival(sender.rules, Source.SENTRY, timezone.now()))
