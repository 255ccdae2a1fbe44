"""Follows one database connection, and tells each request which of its writes were committed."""

import sqlite3

from errata_sdk.context import current_work
from errata_sdk.sql import effects_of
from errata_sdk.work import Work

# The connection was lost, the server shut down, or the server itself does not know.
_UNKNOWN_STATES = ("08", "57P", "40003")
_REFUSALS = frozenset({"IntegrityError", "DataError", "ProgrammingError", "NotSupportedError"})

Write = tuple[Work, object]


class _KeyToken:
    """Stands for the write of an idempotency key."""


class WriteTracker:
    """A commit counts from the moment it is attempted, and is taken back only if the database refuses it."""

    def __init__(self) -> None:
        self._open: list[Write] = []
        self._savepoints: dict[str, int] = {}
        self._committing: list[Write] = []

    def executing(self, sql: str, *, autocommit: bool) -> None:
        self._committing = []
        work = current_work()
        if work is None and not self._open:
            self._savepoints.clear()
            return
        statements = effects_of(sql)
        for statement in statements:
            if statement.action == "write":
                if work and statement.writes_beyond(work.ignored_tables):
                    work.uncommitted.add(token := _KeyToken() if statement.stores_key else object())
                    self._open.append((work, token))
            elif statement.action == "savepoint":
                self._savepoints[statement.names[0]] = len(self._open)
            elif statement.action == "rollback to":
                self._undo(self._savepoints.get(statement.names[0], len(self._open)))
            elif statement.action == "rollback":
                self.rolled_back()
            else:
                self.committing()
        if autocommit and self._open:
            self.committing()
        # An error in a script does not say which of its statements ran.
        if len(statements) > 1:
            self._committing = []

    def committing(self) -> None:
        has_key = any(isinstance(token, _KeyToken) for _, token in self._open)
        for work, token in self._open:
            work.committed.add(token)
            if has_key:
                work.with_key.add(token)
        self._committing = list(self._open)
        self.rolled_back()

    def rolled_back(self) -> None:
        self._undo(0)
        self._savepoints.clear()

    def succeeded(self) -> None:
        self._committing = []

    def failed(self, error: BaseException) -> None:
        """The last statement or commit raised."""
        if _is_refusal(error):
            for work, token in self._committing:
                work.committed.discard(token)
        self._committing = []

    def _undo(self, kept: int) -> None:
        for work, token in self._open[kept:]:
            work.uncommitted.discard(token)
        del self._open[kept:]


def _is_refusal(error: BaseException) -> bool:
    """A lost connection, a timeout or a cancellation proves nothing: the database may have committed."""
    causes = [each for each in (error, error.__cause__) if each is not None]
    for cause in causes:
        if state := getattr(cause, "sqlstate", None) or getattr(cause, "pgcode", None):
            return not str(state).startswith(_UNKNOWN_STATES)
    return any(
        isinstance(cause, sqlite3.Error) or any(cls.__name__ in _REFUSALS for cls in type(cause).__mro__)
        for cause in causes
    )
