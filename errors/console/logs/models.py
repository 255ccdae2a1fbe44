from django.db import models

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission


class SavedView(models.Model):
    """A filter with a name, shared by everyone who may read the application's logs."""

    access = Access(view=Permission.READ_LOGS, change=Permission.TRIAGE)

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    name = models.CharField(max_length=60)
    # The list's parameters. An age such as `since=24h` stays an age.
    parameters = models.JSONField()
    # As the audit log names a person or a key.
    saved_by = models.TextField(db_default="")

    class Meta:
        db_table = "saved_view"
        constraints = [models.UniqueConstraint(fields=["application", "name"], name="one_view_per_name")]
