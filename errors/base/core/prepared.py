"""For statements that run hundreds of times a second, where planning would cost more than running.

Without preparing, replay is a sixth slower.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django_prometheus.db.common import ExportingCursorWrapper
from psycopg.types.composite import CompositeInfo, register_composite

from errors.base.core.sql import load_sql

# A plan made for a small table would otherwise last until the next ANALYZE, however fast the table grew.
REPLAN_SECONDS = 1

# These statements pass by the backend's cursor, which counts the others.
_CountedCursor = ExportingCursorWrapper(psycopg.Cursor, DEFAULT_DB_ALIAS, "postgresql")


@dataclass
class _Session:
    # False behind a pooler, where the next transaction may run on a connection that never saw the statement.
    is_own: bool
    planned_at: float = field(default_factory=time.monotonic)
    row_types: dict[str, CompositeInfo] = field(default_factory=dict)


_sessions: WeakKeyDictionary[psycopg.Connection, _Session] = WeakKeyDictionary()


def run_prepared(statement: str, parameters: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """One statement, bound by the server, in the caller's transaction if there is one."""
    database = connections[DEFAULT_DB_ALIAS]
    wire, session = _session(database)
    with _CountedCursor(wire) as cursor:
        # Also passes by Django's loader of times, which is written in Python.
        cursor.format = psycopg.pq.Format.BINARY
        execute = CursorWrapper(cursor, database).execute
        if session.is_own and time.monotonic() > session.planned_at + REPLAN_SECONDS:
            execute("DISCARD PLANS")
            session.planned_at = time.monotonic()
        # Only for this statement: the driver would keep the text of Django's too, however large.
        wire.prepare_threshold = 0 if session.is_own else None
        try:
            execute(statement, parameters)
        finally:
            wire.prepare_threshold = None
        return cursor.fetchall() if cursor.rownumber is not None else []


def run_prepared_sql(package: str, name: str, parameters: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    """Like `run_sql`."""
    return run_prepared(load_sql(package, name), parameters)


def use_row_type(name: str, row_class: type[tuple[Any, ...]]) -> CompositeInfo:
    """Lets this connection send `row_class` as the composite type `name`."""
    database = connections[DEFAULT_DB_ALIAS]
    wire, session = _session(database)
    if name not in session.row_types:
        with database.wrap_database_errors:
            info = CompositeInfo.fetch(wire, name)
        assert info is not None, f"The type {name} is missing. Run `errata migrate`."
        register_composite(info, wire, row_class, make_sequence=lambda row, _: row)
        session.row_types[name] = info
    return session.row_types[name]


def _session(database: BaseDatabaseWrapper) -> tuple[psycopg.Connection, _Session]:
    database.close_if_health_check_failed()
    if database.connection is None:
        database.ensure_connection()
    wire = database.connection
    if wire not in _sessions:
        with database.cursor() as cursor:
            # A pooler makes up the process id that it gives a client.
            cursor.execute("SELECT pg_backend_pid()")
            _sessions[wire] = _Session(is_own=cursor.fetchone()[0] == wire.info.backend_pid)
    return wire, _sessions[wire]
