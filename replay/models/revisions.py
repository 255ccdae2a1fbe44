from django.db import models
from django.db.models import Q

from errors.base.vault.fields import SealedField
from errors.logs.models import unchecked_key
from replay.models.operations import Operation


class Revision(models.Model):
    """A body other than the original, or the way back to it. Its number names its idempotency key.

    An operation's own body is its newest edit. A body that a job made belongs to that job's attempts.
    Rows are added under the replay lock, so within an application their ids give their order.
    """

    operation = unchecked_key(Operation)
    made_at = models.DateTimeField()
    # How many attempts the operation had had by then.
    attempts = models.IntegerField()
    number = models.SmallIntegerField()
    is_edit = models.BooleanField()
    # Both are null for an edit that goes back to the original.
    body = SealedField(null=True)
    shown = models.BinaryField(null=True)
    # Names of actors. An edit's author is empty if it is older than this table.
    made_by = models.TextField(default="")
    approved_by = models.TextField(default="")

    class Meta:
        db_table = "replay_revision"
        indexes = [models.Index(fields=["id", "operation"], condition=Q(is_edit=True), name="revision_edits")]
        constraints = [models.UniqueConstraint(fields=["operation", "number"], name="revision_numbered_once")]
