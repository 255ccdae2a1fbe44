"""The daily partitions of fact_error_logs."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta

from django.db import connection, transaction
from psycopg import sql

from errors.base.core.sql import load_sql, lock_until_commit, run_sql

NAME_PREFIX = "fact_error_logs_"

_ensured: set[date] = set()


def partition_name(day: date) -> str:
    return f"{NAME_PREFIX}{day:%Y%m%d}"


def day_bounds(day: date) -> tuple[datetime, datetime]:
    start = datetime.combine(day, time(), UTC)
    return start, start + timedelta(days=1)


def partition_days() -> list[date]:
    names = run_sql(__package__, "partitions", {"pattern": f"^{NAME_PREFIX}[0-9]{{8}}$"})
    return sorted(date.fromisoformat(name.removeprefix(NAME_PREFIX)) for (name,) in names)


def ensure_partitions(days: Iterable[date]) -> None:
    """Asks once for each day. A statement may see the name of a brand-new partition before it can use it."""
    if unknown := set(days) - _ensured:
        if missing := unknown - set(partition_days()):
            create_partitions(missing)
        _ensured.update(unknown)


@transaction.atomic
def create_partitions(days: Iterable[date]) -> None:
    lock_until_commit("partitions")
    for day in sorted(set(days) - set(partition_days())):
        start, end = day_bounds(day)
        statement = sql.SQL(load_sql(__package__, "create_partition")).format(
            name=sql.Identifier(partition_name(day)), start=start.isoformat(), end=end.isoformat()
        )
        with connection.cursor() as cursor:
            cursor.execute(statement.as_string())
