"""The HTTP way in, as a handler ahead of Django. Any kind of record can be given an endpoint with it."""

from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from django.conf import settings
from django.utils import timezone

from errors.base.access.keys import bearer_token
from errors.base.access.roles import Permission
from errors.base.core.problems import TooLarge, Unusable
from errors.base.jsontext import TooManyRecords, split_records
from errors.base.web.fast import FastRequest, FastResponse
from errors.ingest.batches import Batch, Summary
from errors.ingest.intake import Arrival, Kind
from errors.ingest.lanes import SERVER_LANE
from errors.ingest.rules import Rules
from errors.ingest.senders import Sender, sender_with
from errors.logs.models import Source

JSON = [(b"content-type", b"application/json")]


def json_records(body: bytes) -> list[bytes]:
    try:
        return split_records(body, limit=settings.MAX_RECORDS)
    except TooManyRecords as error:
        raise TooLarge(f"The request holds more than {settings.MAX_RECORDS} records.") from error


async def authorised_sender(request: FastRequest, needs: Permission) -> Sender:
    sender = await sender_with(bearer_token(request.header(b"authorization")))
    sender.actor.require(needs)
    return sender


def answer(summary: Summary) -> FastResponse:
    if not (summary.accepted or summary.duplicates or summary.ignored):
        cause = summary.errors[0]["reason"] if summary.errors else "The body is empty."
        raise Unusable(f"No record could be used. {cause}", **vars(summary))
    return FastResponse(200, JSON, msgspec.json.encode(summary))


def endpoint(kind: Kind, needs: Permission) -> Callable[[FastRequest], Awaitable[FastResponse]]:
    """Takes one JSON object, an array or NDJSON."""

    async def handle(request: FastRequest) -> FastResponse:
        rules = (await authorised_sender(request, needs)).rules
        return answer(await SERVER_LANE.receive(request, partial(_read, kind, rules)))

    return handle


def _read(kind: Kind, rules: Rules, body: bytes) -> Batch:
    return Batch(json_records(body), kind, Arrival(rules, Source.HTTP, timezone.now()))
