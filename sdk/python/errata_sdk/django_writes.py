"""Watches what Django's database connections commit."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from django.conf import settings
from django.db import connections
from django.db.backends.signals import connection_created

from errata_sdk.headers import lower_case
from errata_sdk.transactions import WriteTracker


def watch() -> None:
    connection_created.connect(_attach)
    for connection in connections.all(initialized_only=True):
        _attach(connection)


def bookkeeping_tables() -> frozenset[str]:
    """The tables of sessions and of the database cache, which hold none of the user's work."""
    tables = [
        each["LOCATION"] for each in settings.CACHES.values() if each["BACKEND"].endswith(".DatabaseCache")
    ]
    # Not every engine has a model, and not every project has sessions.
    with suppress(AttributeError, ImportError, RuntimeError):
        tables.append(import_module(settings.SESSION_ENGINE).SessionStore.get_model_class()._meta.db_table)
    return lower_case(tables)


def _attach(connection: Any, **_: object) -> None:
    if watcher := vars(connection).get("_errata_watcher"):
        # A new connection has none of the old one's transaction.
        watcher.tracker.rolled_back()
    else:
        connection._errata_watcher = _Watcher(connection)


class _Watcher:
    """Wraps `commit` itself: an `on_commit` hook is skipped when the commit's outcome is unknown."""

    def __init__(self, connection: Any) -> None:
        self.tracker = WriteTracker()
        self._connection = connection
        self._commit, self._rollback = connection.commit, connection.rollback
        connection.commit, connection.rollback = self.commit, self.rollback
        # First, because leaving an `execute_wrapper` block removes the last.
        connection.execute_wrappers.insert(0, self.execute)

    def execute(self, execute: Callable[..., Any], sql: Any, params: Any, many: bool, context: Any) -> Any:
        text = sql if isinstance(sql, str) else self._text_of(sql)
        self.tracker.executing(text, autocommit=self._connection.autocommit)
        if many:
            # Under autocommit, the rows before a failing one stay.
            self.tracker.succeeded()
        return self._run(execute, sql, params, many, context)

    def commit(self) -> None:
        self.tracker.committing()
        self._run(self._commit)

    def rollback(self) -> None:
        self.tracker.rolled_back()
        self._rollback()

    def _run(self, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except Exception as error:
            self.tracker.failed(error)
            raise
        finally:
            self.tracker.succeeded()

    def _text_of(self, sql: Any) -> str:
        """psycopg also takes bytes and composed queries. What cannot be read counts as a write."""
        with suppress(Exception):
            return str(sql.decode() if isinstance(sql, bytes) else sql.as_string(self._connection.connection))
        return "unknown"
