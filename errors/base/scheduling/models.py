from django.db import models


class Schedule(models.Model):
    """One periodic job: when it is next due, and how its last run went."""

    name = models.CharField(max_length=200, primary_key=True)
    due_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)


class Heartbeat(models.Model):
    SCHEDULER = "scheduler"

    role = models.CharField(max_length=50, primary_key=True)
    seen_at = models.DateTimeField()
