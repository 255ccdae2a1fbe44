from django.db import models

from errors.base.access.models import Application
from errors.base.vault.fields import SealedField


class StashedValue(models.Model):
    """An encrypted value that one request leaves for another. See `errors.base.web.stash`."""

    digest = models.CharField(max_length=64, primary_key=True)
    application = models.ForeignKey(Application, models.CASCADE, related_name="+")
    sealed = SealedField()
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.digest
