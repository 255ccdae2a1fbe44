from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from errors.base.access.models import Application
from errors.logs.models import unchecked_key


class Success(models.Model):
    """A write that a service answered with a success. Each key is a keyed hash; see `errors.ingest.work`."""

    application = unchecked_key(Application)
    received_at = models.DateTimeField()
    started_at = models.DateTimeField()
    request_key = models.UUIDField()
    # Only for PUT, PATCH and DELETE.
    path_key = models.UUIDField(null=True)
    # Lets erasure find it.
    user_key = models.UUIDField(null=True)
    # The one operation that it has closed.
    operation_id = models.BigIntegerField(null=True)
    host = models.TextField()

    class Meta:
        db_table = "replay_success"
        indexes = [
            models.Index(
                fields=["path_key", "started_at"], condition=Q(path_key__isnull=False), name="success_by_path"
            )
        ]
        constraints = [models.UniqueConstraint(fields=["request_key", "started_at"], name="success_once")]


class UnmatchedSuccesses(models.Model):
    """The keys of one commit's successes, until a worker has looked for their operations."""

    application = unchecked_key(Application)
    keys = ArrayField(models.UUIDField())

    class Meta:
        db_table = "replay_unmatched_successes"


class Reporter(models.Model):
    """One process of a service that reports its successes. All times are by the portal's clock."""

    pk = models.CompositePrimaryKey("application", "reporter_key")
    application = unchecked_key(Application)
    reporter_key = models.UUIDField()
    # Everything that it had to report from before this is stored.
    complete_until = models.DateTimeField()
    # Its latest unbroken run of checkpoints.
    heard_since = models.DateTimeField()
    heard_at = models.DateTimeField()
    closed = models.BooleanField()
    service_name = models.TextField()
    # Case-folded.
    environment = models.TextField()

    class Meta:
        db_table = "replay_reporter"
