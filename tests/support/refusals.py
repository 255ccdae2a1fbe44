from contextlib import contextmanager

from django.db import connection
from django.utils import timezone

from errors.logs.partitions import create_partitions

REFUSED = "PostgreSQL will not take this"


@contextmanager
def refusing_some_logs(message=REFUSED):
    """A log with this message is read well, and then fails in the database."""
    create_partitions([timezone.now().date()])
    with connection.cursor() as cursor:
        cursor.execute("ALTER TABLE fact_error_logs ADD CONSTRAINT refusal CHECK (message <> %s)", [message])
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("ALTER TABLE fact_error_logs DROP CONSTRAINT refusal")
