"""SQL that the ORM cannot express lives in each package's `sql/` folder."""

from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
from django.db import connection


@cache
def load_sql(package: str, name: str) -> str:
    return files(package).joinpath("sql", f"{name}.sql").read_text(encoding="utf-8")


def run_sql(package: str, name: str, parameters: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
    """Runs `package`/sql/`name`.sql and returns its rows, if it gives any."""
    with connection.cursor() as cursor:
        cursor.execute(load_sql(package, name), parameters)
        return cursor.fetchall() if cursor.description else []


def id_array(ids: Iterable[int]) -> str:
    """One array parameter. Several times quicker than letting the driver adapt each number."""
    return f"{{{','.join(map(str, ids))}}}"


def as_json(value: object) -> str:
    """One JSON parameter, for a statement that takes many rows."""
    return msgspec.json.encode(value).decode()


def lock_until_commit(name: str) -> None:
    """Waits for a named lock. It ends with the transaction, so it works through PgBouncer."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])


def try_lock_until_commit(name: str) -> bool:
    """Takes the same lock without waiting, and says whether it was free."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(hashtextextended(%s, 0))", [name])
        return bool(cursor.fetchone()[0])


def database_bytes() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        return int(cursor.fetchone()[0])
