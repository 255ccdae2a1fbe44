from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from errors.base.access.models import Application
from errors.base.access.roles import Access, Permission
from errors.logs.models import unchecked_key


class Cause(models.TextChoices):
    NETWORK = "network", _("Network")
    DEVICE = "device", _("Device")
    BACKEND = "backend", _("Backend")
    APP = "app", pgettext_lazy("cause", "App")


TONES: dict[str, str] = {
    Cause.NETWORK: "info",
    Cause.DEVICE: "muted",
    Cause.BACKEND: "bad",
    Cause.APP: "c6",
}

# The columns that the list is split by.
FACETS = {
    "version": _("App version"),
    "device_model": _("Device"),
    "connection_type": _("Network"),
    "screen": _("Screen"),
    "platform": _("Platform"),
    "environment": _("Environment"),
}


class MobileLog(models.Model):
    """A failure as a phone saw it, masked. Columns are named as the record's members are."""

    access = Access(view=Permission.READ_LOGS, change=Permission.READ_LOGS)

    application = unchecked_key(Application)
    received_at = models.DateTimeField(db_index=True)
    # As claimed, else as received.
    timestamp = models.DateTimeField()
    # The claimed time, when it was impossible or unreadable.
    bad_timestamp = models.TextField()
    cause = models.TextField(choices=Cause)
    # A server log shares its correlation id.
    server_failed = models.BooleanField(default=False)
    # Added to CauseTotal.
    counted = models.BooleanField(default=False)
    # The facets in which the roll-ups count it under "other".
    overflowed = ArrayField(models.TextField(), default=list)
    correlation_id = models.TextField()
    event_id = models.TextField()

    name = models.TextField()
    version = models.TextField()
    build_number = models.TextField()
    environment = models.TextField()

    platform = models.TextField()
    os_version = models.TextField()
    device_model = models.TextField()
    battery_level = models.FloatField(null=True)
    is_charging = models.BooleanField(null=True)
    storage_available_mb = models.FloatField(null=True)

    connection_type = models.TextField()
    cellular_generation = models.TextField()
    signal_strength_dbm = models.FloatField(null=True)
    is_internet_reachable = models.BooleanField(null=True)

    component = models.TextField()
    action = models.TextField()
    local_error_code = models.TextField()
    system_message = models.TextField()
    screen = models.TextField()
    http_status = models.SmallIntegerField(null=True)
    error_code = models.TextField()

    # A JSON object of the members that are unknown or of the wrong type, or "".
    extra = models.TextField()

    class Meta:
        db_table = "mobile_log"
        indexes = [
            models.Index(fields=["application", "timestamp", "id"], name="mobile_by_time"),
            models.Index(fields=["correlation_id"], name="mobile_by_correlation"),
            models.Index(fields=["received_at"], condition=models.Q(counted=False), name="mobile_uncounted"),
        ]

    @property
    def tone(self) -> str:
        return TONES[self.cause]


class CauseTotal(models.Model):
    """Every mobile log ever stored, counted once. Nothing lowers it.

    A log of cause `app` is added only after `rollups.SERVER_LOG_WAIT`, since a server log may yet explain it.
    """

    pk = models.CompositePrimaryKey("application", "cause")
    application = unchecked_key(Application)
    logs = models.BigIntegerField()
    cause = models.TextField(choices=Cause)

    class Meta:
        db_table = "mobile_cause_total"


class FacetRollup(models.Model):
    """Each stored log counts once per span and facet. Select rows with `errors.logs.rollups.covering`."""

    pk = models.CompositePrimaryKey("application", "span_seconds", "bucket", "facet", "value", "cause")
    application = unchecked_key(Application)
    span_seconds = models.IntegerField()
    bucket = models.DateTimeField()
    logs = models.BigIntegerField()
    facet = models.TextField()
    value = models.TextField()
    cause = models.TextField(choices=Cause)

    class Meta:
        db_table = "mobile_rollup"


class FacetValue(models.Model):
    """A value that got roll-up rows of its own on one day of receipt. See `VALUES_PER_DAY`."""

    pk = models.CompositePrimaryKey("application", "day", "facet", "value")
    application = unchecked_key(Application)
    day = models.DateField()
    facet = models.TextField()
    value = models.TextField()

    class Meta:
        db_table = "mobile_facet_value"
