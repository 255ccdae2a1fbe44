"""Targets, jobs and a sender in the test's own process."""

import time
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from errors.logs.models import LogRecovery
from replay.delivery.sender import Sender
from replay.jobs.control import start_job
from replay.jobs.previews import preview_job
from replay.jobs.selections import Selection
from replay.models import Item, Operation
from replay.operations.folding import catch_up
from replay.targets.changes import create_target
from replay.transactions.consistency import check_consistency
from tests.support.logs import add_logs, record


def add_target(actor, url, service_name="food_fastapi", **settings):
    values = {"service_name": service_name, "base_url": url, "rate_per_second": None} | settings
    return create_target(actor, values)[0]


def add_failures(application, count, users="usr", **fields):
    """One operation each, of distinct users, whose payload is {"n": its number}."""
    start = timezone.now() - timedelta(minutes=10)
    records = [
        record(
            **{
                "user_id": f"{users}_{n}",
                "raw_payload": {"n": n},
                "timestamp": start + timedelta(milliseconds=n),
            }
            | fields
        )
        for n in range(count)
    ]
    return add_logs(application, records)


def operation_of(log):
    catch_up()
    return Operation.objects.get(pk=LogRecovery.objects.get(log_id=log.pk).operation_id)


def preview(actor, logs, **options):
    return preview_job(actor, Selection(log_ids=[log.pk for log in logs]), wait_seconds=60, **options)


def start(actor, logs, **options):
    return start_job(actor, preview(actor, logs).pk, **options)


def counts(job):
    job.refresh_from_db()
    return {state: count for state, count in job.counts.items() if count}


def skipped(job):
    """How many items were skipped for each reason."""
    return dict(Counter(Item.objects.filter(job=job, state="skipped").values_list("reason", flat=True)))


def send_all(*, hurry=True, until=None, seconds=60):
    """Until no job is running. With `hurry`, a backoff is skipped."""
    deadline = time.monotonic() + seconds
    with Sender() as sender:
        sender.step()
        while not until() if until else sender.has_work:
            assert time.monotonic() < deadline, "The sender did not finish."
            if hurry:
                Item.objects.filter(state="pending", due_at__gt=timezone.now()).update(due_at=timezone.now())
            sender.step()


def replay(actor, logs, **options):
    job = start(actor, logs, **options)
    send_all()
    assert check_consistency(actor.application) == []
    job.refresh_from_db()
    return job


@contextmanager
def noting_senders():
    """Yields a function that lists a job's attempts in order, each as its sender's PostgreSQL process."""

    def senders_of(job):
        with connection.cursor() as cursor:
            cursor.execute("SELECT sender FROM replay_attempt WHERE job_id = %s ORDER BY id", [job.pk])
            return [sender for (sender,) in cursor.fetchall()]

    connection.cursor().execute("ALTER TABLE replay_attempt ADD sender integer DEFAULT pg_backend_pid()")
    try:
        yield senders_of
    finally:
        connection.cursor().execute("ALTER TABLE replay_attempt DROP sender")
