from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import pgettext_lazy

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission
from errors.base.vault.fields import SealedField


class Stage(models.TextChoices):
    """What people are told of the current step."""

    LOGS = "logs", pgettext_lazy("erasure", "Blanking logs")
    IMPORTS = "imports", pgettext_lazy("erasure", "Waiting for a file import")
    GROUPS = "groups", pgettext_lazy("erasure", "Cleaning groups")
    QUARANTINE = "quarantine", pgettext_lazy("erasure", "Searching quarantine")
    AUDIT = "audit", pgettext_lazy("erasure", "Searching the audit log")
    REST = "rest", pgettext_lazy("erasure", "Finishing")
    OPENSEARCH = "opensearch", pgettext_lazy("erasure", "Waiting for OpenSearch")
    DONE = "done", pgettext_lazy("erasure", "Done")


class Erasure(models.Model):
    access = Access(view=Permission.ERASE, change=Permission.ERASE)

    application = models.ForeignKey(Application, models.CASCADE, related_name="+")
    # Only until the work is done.
    user_id = SealedField(null=True)
    # A keyed hash, so that a later preview can say that this user was erased, until retention clears it.
    digest = models.UUIDField(db_index=True, null=True)
    requested_by = models.TextField()
    requested_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    stage = models.CharField(max_length=20, choices=Stage, default=Stage.LOGS)
    # Names from `steps`. Any other step is still to do, also one that an upgrade has added.
    steps_done = ArrayField(models.TextField(), default=list, db_default=[])
    # The last id that the present step has searched.
    after_id = models.BigIntegerField(default=0)
    # Groups that had logs of the user, until their stage has cleaned them.
    group_ids = ArrayField(models.BigIntegerField(), default=list)
    logs = models.BigIntegerField(default=0)
    # Logs, quarantined records and audit rows, for the progress bar.
    rows_done = models.BigIntegerField(default=0)
    rows_expected = models.BigIntegerField()

    def __str__(self) -> str:
        return f"erasure {self.pk}"

    @property
    def percent(self) -> int:
        return 100 if self.finished_at else min(100 * self.rows_done // max(self.rows_expected, 1), 99)
