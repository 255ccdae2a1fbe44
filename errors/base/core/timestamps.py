"""Reads PostgreSQL's times several times faster than Django does, which shows wherever many rows are read."""

from datetime import UTC, datetime
from typing import Any

from django.db.backends.postgresql.psycopg_any import BaseTzLoader
from psycopg.abc import Buffer


class _Loader(BaseTzLoader):
    timezone = UTC

    def load(self, data: Buffer) -> Any:
        try:
            return datetime.fromisoformat(str(data, "ascii"))
        except ValueError:
            # Such as "infinity", for which the driver has the right error.
            return super().load(data)


def read_times_quickly(connection: Any, **_: object) -> None:
    connection.connection.adapters.register_loader("timestamptz", _Loader)
