from django.db import models

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission


class Runbook(models.Model):
    access = Access(view=Permission.VIEW, change=Permission.TRIAGE)

    application = models.ForeignKey(Application, models.CASCADE)
    title = models.CharField(max_length=200)
    steps = models.TextField()
    urgent = models.BooleanField(default=False)
    follows = models.ForeignKey("self", models.SET_NULL, null=True, blank=True)

    def __str__(self) -> str:
        return self.title
