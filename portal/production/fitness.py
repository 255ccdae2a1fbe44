"""Whether a database would give right answers."""

from typing import Any

from django.db import connection

from portal.env import StartupError
from portal.stack.programs import OLDEST_POSTGRES

FIX = "Create it with: CREATE DATABASE errata TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C.UTF-8'"


def ask(query: str, *parameters: Any) -> Any:
    """The single value that a query gives."""
    with connection.cursor() as cursor:
        cursor.execute(query, parameters or None)
        return cursor.fetchone()[0]


def server_major() -> int:
    return int(ask("SHOW server_version_num")) // 10_000


def unfitness() -> str:
    """Why Errata cannot use this database, or ""."""
    if (encoding := ask("SHOW server_encoding")) != "UTF8":
        return f"The database's encoding is {encoding}, which cannot hold every text."
    # Behaviour, not names: C leaves Cyrillic alone, and Turkish locales lower I to another letter.
    if not ask("SELECT lower('ЯЁI') = 'яёi' AND to_tsvector('simple', 'ЯЁI') = to_tsvector('simple', 'яёi')"):
        return "The database's locale does not fold Russian and English case, so searches would miss logs."
    return ""


def refuse_unfit_database(**_: Any) -> None:
    if (major := server_major()) < OLDEST_POSTGRES:
        raise StartupError(f"This is PostgreSQL {major}. Errata needs {OLDEST_POSTGRES} or newer.")
    if reason := unfitness():
        raise StartupError(f"{reason} {FIX}")
