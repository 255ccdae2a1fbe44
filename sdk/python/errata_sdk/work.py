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
        "started_at",
        "uncommitted",
    )

    def __init__(self, ignored_tables: frozenset[str], find_seed: Callable[[], str]) -> None:
        self.started_at = time.time()
        self.ignored_tables = ignored_tables
        self._find_seed: Callable[[], str] | None = find_seed
        # Committed, or possibly so: a commit or an outgoing call counts from the moment it is attempted.
        self.committed: set[object] = set()
        self.uncommitted: set[object] = set()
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

    def applied(self, *, may_still_commit: bool = False) -> Applied | None:
        """None when nothing was observed, which does not prove that nothing was applied."""
        has_written = self.committed or (may_still_commit and self.uncommitted)
        return "maybe" if has_written and self.declared != "yes" else self.declared
