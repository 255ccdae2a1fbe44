from django.db import models

from errors.access.models import Application


class Release(models.Model):
    application = models.ForeignKey(Application, models.CASCADE, related_name="releases")
    version = models.CharField(max_length=32)
    content = models.JSONField()
