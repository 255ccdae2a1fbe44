"""Reads and writes many model rows in one plain statement.

For a batch of 32, building the ORM's query costs several times what running it does: with `filter`,
`bulk_update` and `bulk_create`, replay runs at a fifth of the rate.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model
from django.db.models.base import ModelState

from errors.base.core.prepared import run_prepared
from errors.base.core.sql import as_json, id_array

Row = TypeVar("Row", bound=Model)


@cache
def _columns(model: type[Model]) -> dict[str, str]:
    """Each field's column, by its attribute's name."""
    return {field.attname: field.db_column or field.attname for field in model._meta.concrete_fields}


@cache
def _defaults(model: type[Model]) -> dict[str, Any]:
    return {field.attname: field.get_default() for field in model._meta.concrete_fields}


@cache
def _quoted(columns: tuple[str, ...]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def select_rows(model: type[Row], where: str, parameters: Mapping[str, Any]) -> list[Row]:
    """`where` is SQL written in the code, never built from data."""
    columns = _columns(model)
    listed = _quoted(tuple(columns.values()))
    found = run_prepared(f"SELECT {listed} FROM {model._meta.db_table} WHERE {where}", parameters)
    return [partial_row(model, dict(zip(columns, values, strict=True))) for values in found]


def new_row(model: type[Row], **values: Any) -> Row:
    """For `insert_rows`, of a model whose defaults are constants."""
    return partial_row(model, _defaults(model) | values)


def partial_row(model: type[Row], values: dict[str, Any]) -> Row:
    """Defers the fields that `values` lacks. It is made as unpickling does it: ten times faster."""
    row = model.__new__(model)
    state = values["_state"] = ModelState()
    state.db, state.adding = DEFAULT_DB_ALIAS, False
    row.__dict__ = values
    return row


def rows_by_id(model: type[Row], ids: Collection[int]) -> list[Row]:
    return select_rows(model, "id = ANY (%(ids)s::bigint[])", {"ids": id_array(ids)}) if ids else []


def update_rows(rows: Sequence[Model], fields: Collection[str]) -> None:
    """Not for binary columns."""
    table = rows[0]._meta.db_table
    columns = _columns(type(rows[0]))
    changes = ", ".join(f'"{columns[name]}" = new."{columns[name]}"' for name in sorted(fields))
    run_prepared(
        f"UPDATE {table} SET {changes} FROM json_populate_recordset(NULL::{table}, %(rows)s) AS new "
        f"WHERE {table}.id = new.id AND {table}.id = ANY (%(ids)s::bigint[])",
        {"rows": _values(rows, ["id", *fields]), "ids": id_array([vars(row)["id"] for row in rows])},
    )


def insert_rows(rows: Sequence[Model]) -> None:
    """Sets each row's id. Not for binary columns."""
    if not rows:
        return
    table = rows[0]._meta.db_table
    columns = {name: column for name, column in _columns(type(rows[0])).items() if name != "id"}
    listed = _quoted(tuple(columns.values()))
    ids = run_prepared(
        f"INSERT INTO {table} ({listed}) SELECT {listed} "
        f"FROM json_populate_recordset(NULL::{table}, %(rows)s) RETURNING id",
        {"rows": _values(rows, columns)},
    )
    for row, (row_id,) in zip(rows, ids, strict=True):
        row.pk, row._state.adding = row_id, False


def _values(rows: Sequence[Model], fields: Collection[str]) -> str:
    columns = _columns(type(rows[0]))
    return as_json([{columns[name]: values[name] for name in fields} for values in map(vars, rows)])
