"""Fills in the SQL that names an inbox's own schema and role."""

from psycopg import sql

from errors.base.core.sql import load_sql
from errors.ingest.sources.models import Inbox


def statement(inbox: Inbox, template: str, **values: object) -> str:
    names = {
        "schema": sql.Identifier(inbox.schema),
        "role": sql.Identifier(inbox.role),
        "row_bytes": sql.SQL(load_sql(__package__, "row_bytes")),
    }
    return sql.SQL(template).format(**names, **values).as_string()
