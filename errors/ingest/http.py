"""The HTTP way in, as a handler ahead of Django. Any kind of record can be given an endpoint with it."""

from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec
from django.conf import settings
from django.utils import timezone

from errors.access.keys import bearer_token
from errors.access.roles import Permission
from errors.core.problems import TooLarge, Unusable
from errors.ingest.batches import Batch, Summary
from errors.ingest.committer import committer
from errors.ingest.encodings import inflate
from errors.ingest.intake import Arrival, Kind
from errors.ingest.senders import Sender, sender_with
from errors.jsontext import TooManyRecords, split_records
from errors.logs.models import Source
from errors.web.fast import FastRequest, FastResponse
from errors.web.threads import in_thread

JSON = [(b"content-type", b"application/json")]
# Larger bodies are read in a thread, so that the event loop keeps serving the directory.
INLINE_BYTES = 32 * 1024
# What a waiting request and a read record cost in memory besides their bytes.
REQUEST_OVERHEAD_BYTES = 8 * 1024
RECORD_OVERHEAD_BYTES = 512

# One thread: the work holds the interpreter anyway, and one inflated body at a time bounds memory.
_reader = ThreadPoolExecutor(1, "read")

# Makes a batch from a request's inflated body.
Reader = Callable[[bytes], Batch]


def json_records(body: bytes) -> list[bytes]:
    try:
        return split_records(body, limit=settings.MAX_RECORDS)
    except TooManyRecords as error:
        raise TooLarge(f"The request holds more than {settings.MAX_RECORDS} records.") from error


async def receive(request: FastRequest, read: Reader, *, limit: int | None = None) -> Summary:
    """Reads, inflates and stores a request within the queue's bound. `limit` is in bytes."""
    limit = limit or settings.MAX_REQUEST_BYTES
    encoding = request.header(b"content-encoding")
    with committer.admission() as hold:
        chunks: list[bytes] = []

        def keep(chunk: bytes) -> None:
            hold(len(chunk))
            chunks.append(chunk)

        hold(REQUEST_OVERHEAD_BYTES)
        await request.read_body(keep, limit=limit)
        body = b"".join(chunks)
        chunks.clear()

        def prepare(most: int) -> tuple[Batch, int]:
            plain = inflate(body, encoding, limit=most)
            return read(plain), len(plain)

        prepared = None
        if len(body) <= INLINE_BYTES:
            with suppress(TooLarge):
                prepared = prepare(INLINE_BYTES)
        batch, size = prepared or await in_thread(lambda: prepare(limit), _reader)
        hold(size - len(body) + RECORD_OVERHEAD_BYTES * (len(batch.rows) + len(batch.refused)))
        return await committer.commit(batch)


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

        def read(body: bytes) -> Batch:
            return Batch(json_records(body), kind, Arrival(rules, Source.HTTP, timezone.now()))

        return answer(await receive(request, read))

    return handle
