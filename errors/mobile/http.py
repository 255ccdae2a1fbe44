"""POST /api/v1/client-logs. Its key is public, so it shares no queue or reader with the server logs."""

from collections.abc import Awaitable, Callable
from functools import partial

from django.utils import timezone

from errors.base.access.roles import Permission
from errors.base.web.clients import client_address
from errors.base.web.fast import FastRequest, FastResponse, response_to
from errors.ingest.batches import Batch
from errors.ingest.http import answer, authorised_sender, json_records
from errors.ingest.intake import Arrival
from errors.ingest.lanes import Lane
from errors.ingest.rules import Rules
from errors.logs.models import Source
from errors.mobile.allowance import MAX_REQUEST_BYTES, spend_allowance
from errors.mobile.kinds import MOBILE_LOG

Handler = Callable[[FastRequest], Awaitable[FastResponse]]

# No cookie counts here, so any page may post.
CORS = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-expose-headers", b"Retry-After, X-Correlation-ID"),
]
PREFLIGHT = [
    (b"access-control-allow-methods", b"POST"),
    (
        b"access-control-allow-headers",
        b"Authorization, Content-Type, Content-Encoding, Idempotency-Key, X-Correlation-ID, *",
    ),
    (b"access-control-max-age", b"86400"),
]

# Nothing is read on the event loop, because spending the allowance is a query.
PUBLIC_LANE = Lane(request_bytes=MAX_REQUEST_BYTES, heavy_readers=1, inline=False)


async def preflight(request: FastRequest) -> FastResponse:
    return FastResponse(204, CORS + PREFLIGHT, b"")


def with_cors(handler: Handler) -> Handler:
    async def handle(request: FastRequest) -> FastResponse:
        try:
            response = await handler(request)
        except Exception as error:
            # Without the CORS headers, a browser could not tell a refusal from being offline.
            response = response_to(error)
        return response._replace(headers=[*response.headers, *CORS])

    return handle


def address_of(request: FastRequest) -> str:
    peer = (request.scope.get("client") or [""])[0]
    return client_address(peer, request.header(b"x-forwarded-for"))


@with_cors
async def client_logs(request: FastRequest) -> FastResponse:
    rules = (await authorised_sender(request, Permission.INGEST_MOBILE)).rules
    return answer(await PUBLIC_LANE.receive(request, partial(_read, rules, address_of(request))))


def _read(rules: Rules, address: str, body: bytes) -> Batch:
    records = json_records(body)
    spend_allowance(rules.application_id, address, logs=len(records), size=len(body))
    return Batch(records, MOBILE_LOG, Arrival(rules, Source.HTTP, timezone.now()))
