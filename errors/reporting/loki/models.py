from django.db import models

from errors.base.access.models import Application


class LabelledService(models.Model):
    """A service with a stream of its own. Senders invent names, and Loki allows only so many streams."""

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    name = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["application", "name"], name="service_labelled_once")]
