"""Watches what SQLAlchemy's engines commit, sync and async, if SQLAlchemy is installed."""

from contextlib import suppress
from functools import cache
from typing import Any

from errata_sdk.transactions import WriteTracker

_TRACKER = "_errata_tracker"


@cache
def watch() -> None:
    """Listeners on the class reach every engine, also one that exists already."""
    try:
        from sqlalchemy import event
        from sqlalchemy.engine import Engine
    except ImportError:
        return
    event.listen(Engine, "before_cursor_execute", _executing)
    event.listen(Engine, "after_cursor_execute", lambda connection, *_: _tracker(connection).succeeded())
    event.listen(Engine, "commit", lambda connection: _tracker(connection).committing())
    event.listen(Engine, "commit_twophase", lambda connection, *_: _tracker(connection).committing())
    event.listen(Engine, "rollback", lambda connection: _tracker(connection).rolled_back())
    event.listen(Engine, "rollback_twophase", lambda connection, *_: _tracker(connection).rolled_back())
    # No event follows a commit that worked, but one precedes whatever could fail next.
    event.listen(Engine, "begin", lambda connection: _tracker(connection).succeeded())
    event.listen(Engine, "handle_error", _failed)


def _tracker(connection: Any) -> WriteTracker:
    tracker: WriteTracker = vars(connection).get(_TRACKER) or vars(connection).setdefault(
        _TRACKER, WriteTracker()
    )
    return tracker


def _executing(connection: Any, cursor: Any, sql: str, parameters: Any, context: Any, many: bool) -> None:
    tracker = _tracker(connection)
    tracker.executing(sql, autocommit=_autocommits(connection))
    if many:
        # Under autocommit, the rows before a failing one stay.
        tracker.succeeded()


def _failed(context: Any) -> None:
    if context.connection is None:
        return
    # With a statement but no execution, its parameters were refused and the last commit has no part in it.
    if context.statement is None or context.execution_context is not None:
        _tracker(context.connection).failed(context.original_exception)


def _autocommits(connection: Any) -> bool:
    with suppress(AttributeError):
        if connection._is_autocommit_isolation():
            return True
    # The driver may have been set to autocommit behind SQLAlchemy's back.
    return getattr(connection.connection.dbapi_connection, "autocommit", None) is True
