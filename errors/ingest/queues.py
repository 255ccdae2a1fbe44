"""The ASGI front's queues. Each takes requests to a commit, with memory and readers that no other can fill.

Requests are sorted by weight, so that none waits behind a much heavier one. The lightest are read on the
event loop, and the rest in other processes.
"""

import copy
from collections.abc import Callable
from typing import TypeVar

from django.conf import settings

from errors.base.core.correlation import current_correlation_id
from errors.base.core.problems import Problem
from errors.base.web.budget import Admission, ByteBudget
from errors.base.web.fast import FastRequest
from errors.ingest.batches import Batch, Summary
from errors.ingest.committer import COMMIT_WAIT_SECONDS, Committer
from errors.ingest.parcels import Parcel, Weight, packed
from errors.ingest.readers import ReaderPool

Note = TypeVar("Note")

LIGHT = Weight(max_bytes=8 * 1024, max_separators=300)
MEDIUM = Weight(max_bytes=256 * 1024, max_separators=10_000)
MAX_HEAVY_SECONDS = 300
# A third of the usual share of the processor: behind lighter work, but not starved on a busy machine.
HEAVY_NICENESS = 5
# What a waiting request costs in memory besides its bytes.
REQUEST_OVERHEAD_BYTES = 8 * 1024


class IngestQueue:
    """`read` gets the inflated body. It may run in another process, so it cannot be a closure."""

    def __init__(self, *, request_bytes: int, heavy_readers: int, inline: bool) -> None:
        """With `inline`, light bodies are read on the event loop, which is faster but allows no query."""
        self.request_bytes = request_bytes
        self._inline = inline
        self._budget = ByteBudget(
            settings.INGEST_QUEUE_BYTES,
            refusal="Too many logs are waiting to be stored. Send these again shortly.",
            small_bytes=REQUEST_OVERHEAD_BYTES + MEDIUM.max_bytes,
        )
        self._committer = Committer()
        self._medium = ReaderPool(MEDIUM, processes=1, niceness=0, max_seconds=COMMIT_WAIT_SECONDS)
        self._heavy = ReaderPool(
            None, processes=heavy_readers, niceness=HEAVY_NICENESS, max_seconds=MAX_HEAVY_SECONDS
        )

    async def submit(
        self, request: FastRequest, read: Callable[[bytes], tuple[Batch, Note]]
    ) -> tuple[Summary, Note]:
        """Returns after the commit. The note is whatever else the answer needs from the body."""
        encoding = request.header(b"content-encoding")
        with Admission(self._budget) as hold:
            chunks: list[bytes] = []

            def keep(chunk: bytes) -> None:
                hold(len(chunk))
                chunks.append(chunk)

            hold(REQUEST_OVERHEAD_BYTES)
            await request.read_body(keep, limit=self.request_bytes)
            if self._inline and sum(map(len, chunks)) <= LIGHT.max_bytes:
                body = LIGHT.body_within(b"".join(chunks), encoding)
                if body is not None:
                    return await self._read_inline(read, body)

            parcel = Parcel(packed(read), chunks, encoding, self.request_bytes, current_correlation_id.get())
            outcome = await self._medium.submit(parcel) or await self._heavy.submit(parcel)
            if isinstance(outcome, Problem):
                # Raising `outcome` itself would tie this frame, and so the body, into a reference cycle.
                raise copy.copy(outcome)
            assert outcome is not None
            return outcome

    async def _read_inline(
        self, read: Callable[[bytes], tuple[Batch, Note]], body: bytes
    ) -> tuple[Summary, Note]:
        notes = []

        def batch() -> Batch:
            records, note = read(body)
            notes.append(note)
            return records

        return await self._committer.commit(batch), notes[0]


# One heavy request is read while PostgreSQL writes another.
SERVER_QUEUE = IngestQueue(request_bytes=settings.MAX_REQUEST_BYTES, heavy_readers=2, inline=True)
