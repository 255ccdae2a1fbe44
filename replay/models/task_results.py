from django.db import models

from errors.base.access.models import Application
from errors.logs.models import unchecked_key
from replay.models.operations import Operation


class TaskResult(models.Model):
    """A replayed task's result, or a worker's answer to "was this applied?", until it is recorded."""

    class Outcome(models.TextChoices):
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        IN_DOUBT = "in_doubt"
        APPLIED = "applied"
        NOT_APPLIED = "not_applied"

    ANSWERS = (Outcome.APPLIED, Outcome.NOT_APPLIED)

    application = unchecked_key(Application)
    # As its replay id claims them.
    operation_id = models.BigIntegerField()
    salt = models.BigIntegerField()
    attempt = models.IntegerField()
    duration_ms = models.IntegerField()
    outcome = models.TextField(choices=Outcome)
    # An answer gives back the one that it was asked under.
    question = models.TextField()
    error_code = models.TextField()
    exception_class = models.TextField()

    class Meta:
        db_table = "replay_task_result"

    def is_about(self, operation: Operation) -> bool:
        return operation.is_task and (operation.application_id, operation.salt) == (
            self.application_id,
            self.salt,
        )
