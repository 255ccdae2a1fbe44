from django.db import models

from errors.base.access.models import Application


class OutcomeTotal(models.Model):
    """Every attempt that ever ended with one AttemptOutcome. Nothing lowers it."""

    pk = models.CompositePrimaryKey("application", "outcome")
    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    outcome = models.TextField()
    attempts = models.BigIntegerField()

    class Meta:
        db_table = "replay_outcome_total"


class ConsistencyCheck(models.Model):
    """What `transactions.consistency` last found in one application."""

    application = models.OneToOneField(Application, models.CASCADE, primary_key=True, related_name="+")
    checked_at = models.DateTimeField()
    # A list of its `Finding`s.
    findings = models.JSONField()

    class Meta:
        db_table = "replay_books_audit"


class DatabaseOrigin(models.Model):
    """Which history of which database one application's sends were recorded in; see `pausing`."""

    application = models.OneToOneField(Application, models.CASCADE, primary_key=True, related_name="+")
    origin = models.TextField()

    class Meta:
        db_table = "replay_database_origin"


class WorkerLease(models.Model):
    """Which worker process does one kind of long work; see `worker_leases`."""

    name = models.TextField(primary_key=True)
    holder = models.UUIDField()
    until = models.DateTimeField()

    class Meta:
        db_table = "replay_seat"
