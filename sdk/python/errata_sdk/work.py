"""What one request is known to have changed."""

import threading
import time
from collections.abc import Callable
from typing import Literal

from errata_sdk.chains import Chain, random_seed

Applied = Literal["no", "maybe", "yes"]

_chain_lock = threading.Lock()


class Work:
    """The sets hold one token for each write, so that a write that proves undone can be taken back."""

    __slots__ = (
        "_chain",
        "_find_seed",
        "committed",
        "declared",
        "ignored_tables",
        "is_guarded",
        "started_at",
        "uncommitted",
        "with_key",
    )

    def __init__(self, ignored_tables: frozenset[str], find_seed: Callable[[], str]) -> None:
        self.started_at = time.time()
        self.ignored_tables = ignored_tables
        self._find_seed: Callable[[], str] | None = find_seed
        # Committed, or possibly so: a commit or an outgoing call counts from the moment it is attempted.
        self.committed: set[object] = set()
        self.uncommitted: set[object] = set()
        # Those of `committed` whose transaction also held the guard's key.
        self.with_key: set[object] = set()
        self.is_guarded = False
        self.declared: Applied | None = None
        self._chain: Chain | None = None

    @property
    def chain(self) -> Chain:
        """Its seed is fixed at first use, so the log carries the seed that the calls used."""
        if self._chain is None:
            seed = (self._find_seed or random_seed)()
            with _chain_lock:
                self._chain = self._chain or Chain(seed)
        return self._chain

    def end(self) -> None:
        """Lets go of the request and its body, which would otherwise wait for the cycle collector."""
        self._find_seed = None

    @property
    def is_wholly_guarded(self) -> bool:
        """Whether the guard's key alone tells if any of the work was applied."""
        nothing_else = self.declared in (None, "no") and not self.uncommitted
        return self.is_guarded and nothing_else and self.committed <= self.with_key

    def applied(self, *, may_still_commit: bool = False) -> Applied | None:
        """None when nothing was observed, which does not prove that nothing was applied."""
        has_written = self.committed or (may_still_commit and self.uncommitted)
        return "maybe" if has_written and self.declared != "yes" else self.declared
