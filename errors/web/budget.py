"""Bounds how many bytes the requests in one process hold at once. Used only from its event loop."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from errors.core.problems import Unavailable


class ByteBudget:
    def __init__(self, limit: int, *, refusal: str) -> None:
        self._limit = limit
        self._refusal = refusal
        self._held = 0

    @contextmanager
    def admission(self) -> Iterator[Callable[[int], None]]:
        """Yields a function that counts a request's bytes until the block ends, or refuses it."""
        own = 0

        def hold(size: int) -> None:
            nonlocal own
            own += size
            self._held += size
            # A request that is alone always fits, or it could never be served.
            if self._held > max(self._limit, own):
                raise Unavailable(self._refusal)

        try:
            yield hold
        finally:
            self._held -= own
