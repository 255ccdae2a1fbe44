"""The rules for stored keys. They know nothing of HTTP, of tasks, or of any database library."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self

from errata_sdk.chains import digest
from errata_sdk.context import current_work

KEEP = timedelta(days=30)
# One key in 256 deletes expired ones, so this is four times what is needed to keep up.
EXPIRY_BATCH = 1024
_EXPIRY_LOCK = digest("errata expiry")


class KeyRunningError(Exception):
    def __init__(self) -> None:
        super().__init__("The work under this idempotency key is still running. Try again shortly.")


class KeyReusedError(Exception):
    def __init__(self) -> None:
        super().__init__("This idempotency key was already used for different work.")


class Key(NamedTuple):
    """Hex digests. One `id` is applied once; the same `id` with another `fingerprint` is refused."""

    id: str
    fingerprint: str

    @classmethod
    def of(cls, *scope: str, content: str = "") -> Self:
        """`scope` is the idempotency key and all that it belongs to, such as a user or a task's name."""
        return cls(digest(*map(repr, scope)), digest(content))


class Transaction(ABC):
    """The table of keys, within an open transaction. `session` is what the work must write through."""

    session: Any = None

    def __init__(self, keep: timedelta, *, is_postgresql: bool) -> None:
        self._keep = keep
        self._has_locks = is_postgresql
        if work := current_work():
            work.is_guarded = True

    def claim(self, key: Key) -> bytes | None:
        """The stored answer, or None if the work is now the caller's to do."""
        is_free = self._lock(key.id)
        if row := self.find(key.id):
            fingerprint, answer = row
            if fingerprint != key.fingerprint:
                raise KeyReusedError
            return bytes(answer)
        if not is_free:
            raise KeyRunningError
        return None

    def store(self, key: Key, answer: bytes) -> None:
        """The last step before the commit. The primary key stops a twin that the lock did not."""
        now = int(time.time())
        if not self.insert(key, answer, now):
            raise KeyRunningError
        if key.id.endswith("00") and self._lock(_EXPIRY_LOCK):
            self.delete_before(now - int(self._keep.total_seconds()))

    def applied(self, keys: Sequence[Key], *, guarded_since: datetime | None) -> bool | None:
        """Whether any of the keys was committed, or None if that cannot be told.

        A missing key proves something only for work that was wholly under the guard from `guarded_since`.
        """
        # Locks first, or a commit between the two steps would be missed.
        are_free = [self._lock(key.id) for key in keys]
        if any(self.find(key.id) for key in keys):
            return True
        is_kept = guarded_since and time.time() - guarded_since.timestamp() < self._keep.total_seconds()
        return False if keys and is_kept and self._has_locks and all(are_free) else None

    def _lock(self, key_id: str) -> bool:
        return not self._has_locks or self.try_lock(int(key_id[:15], 16))

    @abstractmethod
    def try_lock(self, number: int) -> bool:
        """Takes PostgreSQL's advisory lock until the transaction ends, without waiting."""

    @abstractmethod
    def find(self, key_id: str) -> tuple[str, bytes] | None:
        """The fingerprint and the answer."""

    @abstractmethod
    def insert(self, key: Key, answer: bytes, stored_at: int) -> bool:
        """False if the id is taken. The transaction must then be rolled back."""

    @abstractmethod
    def delete_before(self, stored_at: int) -> None:
        """At most EXPIRY_BATCH rows."""


class Guard(ABC):
    """Keys in one database."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Transaction]:
        """Commits when the block ends, unless it raises."""

    def run(self, key: Key, work: Callable[[Any], bytes]) -> bytes:
        """The answer of `work(session)`, now or from the first time. A failure stores nothing."""
        with self.transaction() as transaction:
            if (answer := transaction.claim(key)) is None:
                answer = work(transaction.session)
                transaction.store(key, answer)
        return answer

    def applied(self, keys: Sequence[Key], *, guarded_since: datetime | None) -> bool | None:
        """See `Transaction.applied`."""
        with self.transaction() as transaction:
            return transaction.applied(keys, guarded_since=guarded_since)
