from django.db import connection

from errors.base.vault.keyring import keyring, unseal

# Partitions are read through their parents.
TABLES = """
    SELECT relname FROM pg_class
    WHERE relkind IN ('r', 'p') AND NOT relispartition AND relnamespace = current_schema()::regnamespace
"""


def dump():
    """Every row of every table, with whatever is sealed opened."""
    found = {}
    with connection.cursor() as cursor:
        cursor.execute(TABLES)
        for (table,) in cursor.fetchall():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            found[table] = {tuple(map(_readable, row)) for row in cursor.fetchall()}
    return found


def tables_with(text):
    return {
        table
        for table, rows in dump().items()
        if any(text.encode() in value for row in rows for value in row)
    }


def _readable(value):
    if isinstance(value, bytes):
        return unseal(value) if value.startswith(tuple(keyring())) else value
    return str(value).encode()
