import pytest
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from errors.ingest.batches import ingest
from errors.triage.tasks import follow_groups
from replay.jobs.control import start_job
from tests.support.logs import record
from tests.support.replaying import add_failures, add_target, counts, preview, send_all
from tests.support.target import LedgerTarget

# The last migration in version 0.1.0, of each app whose tables have changed since.
RELEASED = {"privacy": "0001", "replay": "0001", "triage": "0001"}


def contents():
    tables = set(connection.introspection.table_names()) - {"django_migrations"}
    with connection.cursor() as cursor:
        found = {}
        for table in tables:
            cursor.execute(f"SELECT to_jsonb(stored)::text FROM {table} AS stored ORDER BY 1")
            found[table] = cursor.fetchall()
    return found


@pytest.mark.django_db(transaction=True)
def test_data_in_the_released_tables_comes_through_the_migrations_whole(actor):
    once = record(timestamp=timezone.now())
    with LedgerTarget() as service:
        add_target(actor, service.url)
        ingest(actor.application, [once])
        job = preview(actor, add_failures(actor.application, 3))
        follow_groups()
        before = contents()

        try:
            for app, migration in RELEASED.items():
                call_command("migrate", app, migration, verbosity=0)
        finally:
            call_command("migrate", verbosity=0)

        assert contents() == before
        assert ingest(actor.application, [once]).duplicates == 1
        start_job(actor, job.pk)
        send_all()
        assert (counts(job), len(service.applied)) == ({"delivered": 3}, 3)
