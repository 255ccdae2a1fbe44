"""Ingest with the mobile key. Anyone can read that key, so it has a rate limit and a queue of its own."""

import math
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.utils import timezone

from errors.base.access.roles import Access, Permission
from errors.base.access.throttle import spend
from errors.base.core.problems import TooLarge, TooMany
from errors.base.web.fast import FastResponse, RequestHead
from errors.ingest.batches import Batch
from errors.ingest.intake import Arrival, Kind
from errors.ingest.parcels import Read
from errors.ingest.queues import IngestQueue
from errors.ingest.rules import Rules
from errors.ingest.views import IngestView, json_records
from errors.logs.models import Source

MAX_REQUEST_BYTES = 1024 * 1024
# A request counts as one log for each of these, when that is more than it holds.
BYTES_PER_LOG = 4096
# One address may use this part of the application's allowance. Carriers put many phones behind one.
ADDRESS_SHARE = 0.2
_MINUTE = timedelta(minutes=1)

# No cookie counts here, so any page may post.
CORS = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-expose-headers", b"Retry-After, X-Correlation-ID"),
]
PREFLIGHT = FastResponse(
    204,
    [
        (b"access-control-allow-methods", b"POST"),
        (
            b"access-control-allow-headers",
            b"Authorization, Content-Type, Content-Encoding, Idempotency-Key, X-Correlation-ID, *",
        ),
        (b"access-control-max-age", b"86400"),
    ],
    b"",
)

# Nothing is read on the event loop, because spending the allowance is a query.
PUBLIC_QUEUE = IngestQueue(request_bytes=MAX_REQUEST_BYTES, heavy_readers=1, inline=False)


class PublicIngestView(IngestView):
    access = Access(view=Permission.INGEST_MOBILE, change=Permission.INGEST_MOBILE)
    queue = PUBLIC_QUEUE
    preflight, cors = PREFLIGHT, CORS

    def reader(self, rules: Rules, request: RequestHead) -> Read:
        return partial(_read, self.kind, rules, request.address)


def _read(kind: Kind, rules: Rules, address: str, body: bytes) -> tuple[Batch, None]:
    records = json_records(body)
    spend_allowance(rules.application_id, address, logs=len(records), size=len(body))
    return Batch(records, kind, Arrival(rules, Source.HTTP, timezone.now())), None


def spend_allowance(application_id: int, address: str, *, logs: int, size: int) -> None:
    """Raises TooMany. `size` is the inflated body's, in bytes."""
    everyone = settings.MOBILE_LOGS_PER_MINUTE
    one_address = math.ceil(everyone * ADDRESS_SHARE)
    if logs > one_address:
        raise TooLarge(f"Send at most {one_address} mobile logs in one request.")
    cost = min(max(logs, size // BYTES_PER_LOG, 1), one_address)
    # The address goes first, so that what it is refused costs the others nothing.
    if not spend(f"mobile {application_id} {address}", limit=one_address, per=_MINUTE, amount=cost):
        raise TooMany(f"One address may send {one_address} mobile logs a minute.")
    if not spend(f"mobile {application_id}", limit=everyone, per=_MINUTE, amount=cost):
        raise TooMany(f"The application may receive {everyone} mobile logs a minute.")
