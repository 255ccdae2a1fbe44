"""Reads and writes many model rows in one plain statement.

For a batch of 32, building the ORM's query costs several times what running it does.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import msgspec
import psycopg
from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import JSONField, Model
from django.db.models.base import ModelState

from errors.core.sql import as_json, id_array

Row = TypeVar("Row", bound=Model)

_TIMESTAMP = psycopg.adapters.types["timestamptz"].oid
_LOAD_TIMESTAMP = psycopg.adapters.get_loader(_TIMESTAMP, psycopg.pq.Format.TEXT)


@cache
def _columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields]


@cache
def _json_columns(model: type[Model]) -> list[str]:
    return [field.attname for field in model._meta.concrete_fields if isinstance(field, JSONField)]


def _quoted(columns: Iterable[str], prefix: str = "") -> str:
    return ", ".join(f'{prefix}"{column}"' for column in columns)


def fetch(query: str, parameters: Mapping[str, Any]) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        # Django's own loader parses each time in Python.
        cursor.adapters.register_loader(_TIMESTAMP, _LOAD_TIMESTAMP)
        cursor.execute(query, parameters)
        return list(cursor.fetchall())


def select_rows(model: type[Row], where: str, parameters: Mapping[str, Any]) -> list[Row]:
    """`where` is SQL written in the code, never built from data."""
    columns = _columns(model)
    found = fetch(f"SELECT {_quoted(columns)} FROM {model._meta.db_table} WHERE {where}", parameters)
    rows = [_loaded(model, columns, values) for values in found]
    for column in _json_columns(model):
        for row in rows:
            setattr(row, column, msgspec.json.decode(getattr(row, column)))
    return rows


def _loaded(model: type[Row], columns: list[str], values: tuple[Any, ...]) -> Row:
    """As unpickling does it, which is ten times faster than the constructor."""
    row, state = model.__new__(model), ModelState()
    state.db, state.adding = DEFAULT_DB_ALIAS, False
    vars(row).update(zip(columns, values, strict=True), _state=state)
    return row


def rows_by_id(model: type[Row], ids: Collection[int]) -> list[Row]:
    return select_rows(model, "id = ANY (%(ids)s::bigint[])", {"ids": id_array(ids)}) if ids else []


def update_rows(rows: Sequence[Model], columns: Collection[str]) -> None:
    """Not for binary columns."""
    table = rows[0]._meta.db_table
    changes = ", ".join(f'"{column}" = new."{column}"' for column in columns)
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {table} SET {changes} FROM json_populate_recordset(NULL::{table}, %s) AS new "
            f"WHERE {table}.id = new.id AND {table}.id = ANY (%s::bigint[])",
            [_values(rows, ["id", *columns]), id_array(row.pk for row in rows)],
        )


def insert_rows(rows: Sequence[Model]) -> None:
    """Sets each row's id. Not for binary columns."""
    if not rows:
        return
    table = rows[0]._meta.db_table
    columns = [column for column in _columns(type(rows[0])) if column != "id"]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({_quoted(columns)}) SELECT {_quoted(columns)} "
            f"FROM json_populate_recordset(NULL::{table}, %s) RETURNING id",
            [_values(rows, columns)],
        )
        for row, (row_id,) in zip(rows, cursor.fetchall(), strict=True):
            row.pk, row._state.adding = row_id, False


def _values(rows: Sequence[Model], columns: Collection[str]) -> str:
    return as_json([{column: row.__dict__[column] for column in columns} for row in rows])
