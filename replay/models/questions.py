from django.db import models

from replay.models.operations import Operation


class Question(models.Model):
    """When to ask the service again about an operation in doubt. One with no row is asked about at once."""

    operation = models.OneToOneField(
        Operation, models.DO_NOTHING, primary_key=True, related_name="+", db_constraint=False
    )
    # The operation's attempts when it was last asked about. A new send starts the backoff afresh.
    attempts = models.IntegerField()
    times_asked = models.IntegerField()
    due_at = models.DateTimeField()

    class Meta:
        db_table = "replay_question"
