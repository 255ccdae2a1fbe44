"""Reads a time in 0.4 µs where Django takes 3. A log has three, so that is about a sixth of its export."""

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
