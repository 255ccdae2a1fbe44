from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from errors.base.access.models import Application
from errors.base.access.roles import ADMINS_ONLY
from errors.base.vault.fields import SealedField
from errors.ingest.reasons import translated


class Inbox(models.Model):
    """Stands for a role and a schema, which `inbox.setup` keeps in step with it."""

    access = ADMINS_ONLY

    application = models.OneToOneField(Application, models.CASCADE, related_name="+")
    role = models.CharField(max_length=63)
    created_at = models.DateTimeField(auto_now_add=True)
    last_row_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.role

    @property
    def schema(self) -> str:
        return f"inbox_{self.application_id}"


class UploadState(models.TextChoices):
    WAITING = "waiting", pgettext_lazy("import", "Waiting")
    RUNNING = "running", pgettext_lazy("import", "Importing")
    FINISHED = "finished", pgettext_lazy("import", "Finished")
    STOPPED = "stopped", _("Stopped")


class Upload(models.Model):
    """A file that a worker imports. Its counts change in the same transaction as the logs."""

    access = ADMINS_ONLY

    application = models.ForeignKey(Application, models.CASCADE, related_name="+")
    name = models.CharField(max_length=200)
    created_by = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)
    state = models.CharField(max_length=10, choices=UploadState, default=UploadState.WAITING)
    size = models.BigIntegerField()
    bytes_read = models.BigIntegerField(default=0)
    accepted = models.BigIntegerField(default=0)
    duplicates = models.BigIntegerField(default=0)
    quarantined = models.BigIntegerField(default=0)
    ignored = models.BigIntegerField(default=0)
    # {"index", "reason"} of the first quarantined records.
    refusals = models.JSONField(default=list)
    # Why it stopped before the end.
    problem = models.TextField(blank=True)

    def __str__(self) -> str:
        return self.name

    @property
    def is_open(self) -> bool:
        return self.state in (UploadState.WAITING, UploadState.RUNNING)

    @property
    def records(self) -> int:
        return self.accepted + self.duplicates + self.quarantined + self.ignored

    @property
    def problem_text(self) -> str:
        return translated(self.problem) if self.problem else ""

    @property
    def refusal_texts(self) -> list[tuple[int, str]]:
        """Each record's number, from 1, with its reason in the reader's language."""
        return [(refusal["index"] + 1, translated(refusal["reason"])) for refusal in self.refusals]

    @property
    def percent(self) -> int:
        return 100 if self.state == UploadState.FINISHED else 99 * self.bytes_read // max(self.size, 1)


class UploadPart(models.Model):
    """A piece of an upload, in the order of ids. It is unmasked, so it is sealed and short-lived."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="parts")
    content = SealedField()
