from django.contrib.postgres.indexes import BrinIndex
from django.db import models
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.access.roles import ADMINS_ONLY, Access, Permission
from errors.base.vault.fields import SealedField
from errors.logs.models import Source


class Receipt(models.Model):
    """Proof that a record was stored. Unpartitioned, since a partition's unique key must hold its time."""

    key = models.UUIDField(primary_key=True)
    received_at = models.DateTimeField()

    class Meta:
        indexes = [BrinIndex(fields=["received_at"], name="receipt_by_time", autosummarize=True)]


class QuarantinedRecord(models.Model):
    """A record that could not become a log. Its bytes cannot be masked, so they are always encrypted."""

    access = Access(view=Permission.READ_LOGS, change=Permission.REPLAY)
    reveal_access = Access(view=Permission.REVEAL, change=Permission.REVEAL)
    discard_access = access._replace(change=Permission.ERASE)

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    # Equal records share a row. This is when the first came.
    received_at = models.DateTimeField()
    last_received_at = models.DateTimeField()
    copies = models.BigIntegerField(default=1)
    # The name of the Kind that reads it.
    kind = models.TextField()
    source = models.TextField(choices=Source)
    reason = models.TextField()
    size = models.IntegerField()
    digest = models.UUIDField(unique=True)
    content = SealedField()

    class Meta:
        indexes = [models.Index(fields=["application", "id"], name="quarantine_newest")]


class IgnoreReason(models.TextChoices):
    DEBUG = "debug", _("Its level is debug")
    INFO = "info", _("Its level is info")
    WARNING = "warning", _("Its level is warning")
    NO_LEVEL = "no_level", _("It names no level and no exception")
    SPAN = "span", _("A span without an exception")
    NOT_AN_EVENT = "not_an_event", _("A transaction, session or other item that is no error")


class IgnoredCount(models.Model):
    """How many of a service's records were no failures on one UTC day. Their text is not kept."""

    access = ADMINS_ONLY

    application = models.ForeignKey(Application, models.DO_NOTHING, related_name="+", db_constraint=False)
    day = models.DateField()
    source = models.TextField(choices=Source)
    service_name = models.TextField()
    reason = models.TextField(choices=IgnoreReason)
    records = models.BigIntegerField()
    last_at = models.DateTimeField()

    class Meta:
        db_table = "ingest_ignored_count"
        constraints = [
            models.UniqueConstraint(
                fields=["application", "day", "source", "service_name", "reason"], name="ignored_once_a_day"
            )
        ]


class ErasedId(models.Model):
    """A keyed hash of an erased user's id, or of a correlation id of theirs. See `erased`."""

    digest = models.UUIDField(primary_key=True)
    erased_at = models.DateTimeField(db_index=True)

    class Meta:
        db_table = "ingest_erased_id"


class UserRoute(models.Model):
    """A route that has a user's id in one segment, as a log has shown. The id is a hash of the other columns.

    A count of attempts names no user, so this is how its path finds the route of its failures.
    """

    id = models.BigIntegerField(primary_key=True)
    application = models.ForeignKey(Application, models.DO_NOTHING, related_name="+", db_constraint=False)
    service_name = models.TextField()
    route = models.TextField()
    # An index into the route, split at its slashes.
    segment = models.SmallIntegerField()

    class Meta:
        db_table = "ingest_user_route"
