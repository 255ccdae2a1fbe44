from django.db import models

from errors.base.access.models import Application
from errors.logs.models import unchecked_key


class TaskResult(models.Model):
    """What a worker reported of a replayed task, until it is recorded on the attempt."""

    class Outcome(models.TextChoices):
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        IN_DOUBT = "in_doubt"

    application = unchecked_key(Application)
    # As its replay id claims them.
    operation_id = models.BigIntegerField()
    salt = models.BigIntegerField()
    attempt = models.IntegerField()
    duration_ms = models.IntegerField()
    outcome = models.TextField(choices=Outcome)
    error_code = models.TextField()
    exception_class = models.TextField()

    class Meta:
        db_table = "replay_task_result"
