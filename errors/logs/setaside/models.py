from django.db import models

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission


class FeedReader(models.Model):
    """How a feed's last read went. Its row is locked while the feed is read."""

    feed = models.TextField(primary_key=True)
    # Committed before a read and cleared with it, so that a read which killed its process leaves a trace.
    claimed_at = models.DateTimeField(null=True)
    claimed_logs = models.IntegerField(default=0)
    first_log_id = models.BigIntegerField(null=True)
    # Halved by a read that fails or is slow, and doubled by a good one. Null when there is no such limit.
    max_logs = models.IntegerField(null=True)

    class Meta:
        db_table = "feed_reader"


class SetAsideLog(models.Model):
    access = Access(view=Permission.READ_LOGS, change=Permission.REPLAY)
    discard_access = access._replace(change=Permission.ERASE)

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    feed = models.TextField()
    log_id = models.BigIntegerField()
    # Names the log's partition.
    received_at = models.DateTimeField()
    # From `cause_of`, which never quotes the log. Empty when the reader's process died.
    cause = models.TextField()
    failures = models.IntegerField()
    failed_at = models.DateTimeField()
    # Null while the log is back in its feed.
    retry_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "set_aside_log"
        constraints = [models.UniqueConstraint(fields=["feed", "log_id"], name="set_aside_once")]
        indexes = [
            models.Index(fields=["application", "id"], name="set_aside_newest"),
            models.Index(fields=["retry_at"], name="set_aside_due"),
        ]
