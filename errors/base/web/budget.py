"""Bounds how many bytes the requests in one process hold at once. Used only from its event loop."""

from collections.abc import Callable

from errors.base.core.problems import Unavailable


class ByteBudget:
    def __init__(self, limit: int, *, refusal: str, small_bytes: int = 0) -> None:
        """A quarter of the limit is kept for requests of up to `small_bytes`, if that is given."""
        self.limit = limit
        self.small_bytes = small_bytes
        self.large_limit = limit * 3 // 4 if small_bytes else limit
        self.refusal = refusal
        self.held = 0


class Admission:
    """Gives a function that counts a request's bytes until the block ends, or refuses it."""

    def __init__(self, budget: ByteBudget) -> None:
        self._budget = budget
        self._own = 0

    def __enter__(self) -> Callable[[int], None]:
        return self._hold

    def __exit__(self, *_: object) -> None:
        self._budget.held -= self._own

    def _hold(self, size: int) -> None:
        budget = self._budget
        self._own += size
        budget.held += size
        limit = budget.limit if self._own <= budget.small_bytes else budget.large_limit
        # A request that is alone always fits, or it could never be served.
        if budget.held > limit and budget.held > self._own:
            raise Unavailable(budget.refusal)
