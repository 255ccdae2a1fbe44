from django.db import models
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission

STARTER_NOTE = gettext_noop("The starter registry")


class Draft(models.Model):
    """The registry as its editors have left it. Every change and every publish locks this row."""

    access = Access(view=Permission.VIEW, change=Permission.EDIT_REGISTRY)

    application = models.OneToOneField(Application, models.CASCADE, primary_key=True, related_name="+")
    content = models.JSONField(default=dict)
    # What an imported directory called itself. Phones hold it, so the next release must be higher.
    imported_version = models.CharField(max_length=32, default="")
    changed_at = models.DateTimeField(default=timezone.now)


class Release(models.Model):
    """The newest is in force. A trigger refuses to change or delete a row."""

    access = Draft.access

    application = models.ForeignKey(Application, models.PROTECT, related_name="releases", db_index=False)
    version = models.CharField(max_length=32)
    content = models.JSONField()
    # How many codes were added, changed and removed.
    summary = models.JSONField(default=dict)
    note = models.TextField(default="")
    restored_from = models.CharField(max_length=32, default="")
    published_by = models.CharField(max_length=200)
    published_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["application", "version"], name="version_used_once")]
        indexes = [models.Index(fields=["application", "-id"], name="release_newest")]

    def __str__(self) -> str:
        return self.version

    @property
    def shown_note(self) -> str:
        return gettext(self.note) if self.note == STARTER_NOTE else self.note
