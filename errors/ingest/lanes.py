"""A lane takes requests from the wire to a commit, with a queue and threads that no other lane can fill."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.conf import settings

from errors.core.problems import TooLarge
from errors.ingest.batches import Batch, Summary
from errors.ingest.committer import Committer
from errors.ingest.encodings import inflate
from errors.web.budget import Admission, ByteBudget
from errors.web.fast import FastRequest
from errors.web.threads import in_thread

# What a waiting request and a read record cost in memory besides their bytes.
REQUEST_OVERHEAD_BYTES = 8 * 1024
RECORD_OVERHEAD_BYTES = 512


class Lane:
    def __init__(self, *, request_bytes: int, inline_bytes: int = 0) -> None:
        """Bodies up to `inline_bytes` are read on the event loop, which is faster but allows no query."""
        self._request_bytes = request_bytes
        self._inline_bytes = inline_bytes
        refusal = "Too many logs are waiting to be stored. Send these again shortly."
        self._queue = ByteBudget(settings.INGEST_QUEUE_BYTES, refusal=refusal)
        # One thread: the work holds the interpreter anyway, and one inflated body at a time bounds memory.
        self._reader = ThreadPoolExecutor(1, "read")
        self._committer = Committer()

    async def receive(self, request: FastRequest, read: Callable[[bytes], Batch]) -> Summary:
        """`read` gets the inflated body."""
        encoding = request.header(b"content-encoding")
        with Admission(self._queue) as hold:
            chunks: list[bytes] = []

            def keep(chunk: bytes) -> None:
                hold(len(chunk))
                chunks.append(chunk)

            hold(REQUEST_OVERHEAD_BYTES)
            await request.read_body(keep, limit=self._request_bytes)
            body = b"".join(chunks)
            chunks.clear()

            plain = self._inflated_if_small(body, encoding)
            if plain is not None:
                hold(len(plain) - len(body))
                return await self._committer.commit(partial(read, plain))

            def prepare() -> tuple[Batch, int]:
                plain = inflate(body, encoding, limit=self._request_bytes)
                return read(plain), len(plain)

            batch, size = await in_thread(prepare, self._reader)
            hold(size - len(body) + RECORD_OVERHEAD_BYTES * (len(batch.rows) + len(batch.refused)))
            return await self._committer.commit(lambda: batch)

    def _inflated_if_small(self, body: bytes, encoding: str) -> bytes | None:
        if len(body) >= self._inline_bytes:
            return None
        try:
            return inflate(body, encoding, limit=self._inline_bytes)
        except TooLarge:
            return None


SERVER_LANE = Lane(request_bytes=settings.MAX_REQUEST_BYTES, inline_bytes=32 * 1024)
