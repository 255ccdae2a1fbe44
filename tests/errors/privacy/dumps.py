from django.db import connection

from errors.vault.keyring import keyring, unseal


def tables_with(text):
    """Searches every column of every table, and opens whatever is sealed."""
    found = set()
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names(cursor):
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            if any(text.encode() in _readable(value) for row in cursor.fetchall() for value in row):
                found.add(table)
    return found


def _readable(value):
    if isinstance(value, bytes):
        return unseal(value) if value.startswith(tuple(keyring())) else value
    return str(value).encode()
