from functools import reduce
from operator import add

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Func, IntegerField, QuerySet
from django.db.models.functions import Coalesce, Now
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.vault.fields import SealedField


def unchecked_key(to: type[models.Model]) -> models.ForeignKey:
    """Ingest writes both sides in one transaction, so a check per row would only cost time."""
    return models.ForeignKey(to, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)


class LogGroup(models.Model):
    """Logs with one cause. The id is a hash of what defines it; see `grouping`.

    A merge leaves each row its own counts and moves only its series, so reach its logs through `series`.
    """

    id = models.BigIntegerField(primary_key=True)
    application = models.ForeignKey(Application, models.DO_NOTHING, related_name="+", db_constraint=False)
    rule_version = models.SmallIntegerField()
    service_name = models.TextField()
    error_code = models.TextField()
    # Of the root cause, which a log's own class may wrap.
    exception_class = models.TextField()
    # The innermost frame of the application's own, such as "shop/cart.py in total". Empty without one.
    frame = models.TextField(db_default="")
    # Empty when its logs have several.
    route = models.TextField()
    # A recent message without its variable parts.
    title = models.TextField()
    logs = models.BigIntegerField()
    # By when the logs happened.
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    # The group that shows its logs, which is never itself merged.
    merged_into = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, related_name="members", db_constraint=False, db_index=False
    )

    class Meta:
        db_table = "log_group"
        indexes = [
            models.Index(
                fields=["merged_into"], condition=models.Q(merged_into__isnull=False), name="merged_groups"
            )
        ]


class LogSeries(models.Model):
    """A group's logs that also agree on everything else that counts are split by. The id is a hash."""

    id = models.BigIntegerField(primary_key=True)
    application = models.ForeignKey(Application, models.DO_NOTHING, related_name="+", db_constraint=False)
    # The group that shows it, and the one that ingest put it in. They differ after a merge.
    group = models.ForeignKey(LogGroup, models.DO_NOTHING, related_name="series", db_constraint=False)
    origin = models.ForeignKey(LogGroup, models.DO_NOTHING, related_name="own_series", db_constraint=False)
    service_name = models.TextField()
    error_code = models.TextField()
    exception_class = models.TextField(db_default="")
    route = models.TextField()
    environment = models.TextField()
    release = models.TextField()
    screen = models.TextField()
    # As reported, else the code's.
    http_status = models.SmallIntegerField(null=True)
    # Caused by our own replays, which services do not count as attempts.
    from_replay = models.BooleanField(db_default=False)
    # See `noise`.
    is_noise = models.BooleanField(db_default=False)
    # The service went on after it, so no attempt failed.
    was_caught = models.BooleanField(db_default=False)
    # Every log ever stored. Nothing lowers it.
    logs = models.BigIntegerField()
    first_seen = models.DateTimeField(db_default=Now())
    last_seen = models.DateTimeField(db_default=Now())

    class Meta:
        db_table = "log_series"


class Source(models.TextChoices):
    HTTP = "http", _("HTTP")
    KAFKA = "kafka", _("Kafka")
    SQL = "sql", _("SQL inbox")
    # Imported history sends no alerts and starts no automatic replay.
    FILE = "file", _("File import")
    SENTRY = "sentry", _("Sentry SDK")
    OTLP = "otlp", "OpenTelemetry"


class NoReplay(models.TextChoices):
    POLICY = "policy", _("Its code is never replayed.")
    ROUTE = "route", _("Its route is on the list of routes never to replay.")
    REFUSED = "refused", _("The service refused it with 401 or 403.")
    BAD_STATUS = "bad_status", _("Its HTTP status cannot be read, so the service may have refused it.")
    NO_PAYLOAD = "no_payload", _("The request body was not captured.")
    NO_ENDPOINT = "no_endpoint", _("The log names no endpoint.")
    ALTERED = (
        "altered",
        _("The body may not be what was sent: it came through Sentry, OpenTelemetry or a masked export."),
    )
    ERASED = "erased", _("The user's data was erased.")


# These forbid the whole operation. With the others, another of its logs may still supply the request.
FORBIDS_REPLAY = (NoReplay.POLICY, NoReplay.ROUTE, NoReplay.REFUSED)


class WorkState(models.TextChoices):
    """Why a failure is not simply lost work."""

    MAYBE_APPLIED = "maybe_applied", _("The service had already done a part of the work.")
    ANSWERED = "answered", _("The service had answered with a success, so there is nothing to recover.")
    READ = "read", _("It only reads, so there is nothing to recover.")
    NOT_FOUND = "not_found", _("Nobody known asked for a path that does not exist.")
    INVALID = "invalid", _("It is a client error, so no work is lost. It can be fixed and replayed.")
    DECLINED = "declined", _("It is a client error with no code, so there is nothing to recover.")
    CAUGHT = "caught", _("The service caught it and went on, so there is nothing to recover.")


# Such a log is no try of a request that is still wanted: it never joins one, and no success recovers it.
STANDS_APART = (WorkState.ANSWERED, WorkState.DECLINED, WorkState.CAUGHT)
NOTHING_LOST = (*STANDS_APART, WorkState.READ, WorkState.NOT_FOUND, WorkState.INVALID)


class ErrorLog(models.Model):
    """One failure. Every clear column is masked; `originals.original_of` gives the exact request.

    The table has one partition for each UTC day of `received_at`, and its real key is (id, received_at).
    """

    id = models.BigIntegerField(primary_key=True)
    application = unchecked_key(Application)
    # Its series' `origin`.
    group = unchecked_key(LogGroup)
    series = unchecked_key(LogSeries)
    received_at = models.DateTimeField()
    # When it happened: as claimed, else as received. Never more than MAX_CLOCK_LEAD after `received_at`.
    timestamp = models.DateTimeField()
    # Leads to an operation that was stored in format 1.
    fingerprint = models.UUIDField()
    http_status = models.SmallIntegerField(null=True)
    source = models.TextField(choices=Source)
    # Empty when the request can be replayed.
    no_replay = models.TextField(choices=NoReplay)
    # The claimed time, when it was impossible or unreadable.
    bad_timestamp = models.TextField()
    service_name = models.TextField()
    error_code = models.TextField()
    route = models.TextField()
    correlation_id = models.TextField()
    user_id = models.TextField()
    method = models.TextField()
    endpoint = models.TextField()
    content_type = models.TextField()
    idempotency_key = models.TextField()
    exception_class = models.TextField()
    environment = models.TextField()
    release = models.TextField()
    screen = models.TextField()
    event_id = models.TextField()
    trace_id = models.TextField()
    replay_id = models.TextField()
    # These two have no limit but the request's: cut them in SQL for lists.
    message = models.TextField()
    stack_trace = models.TextField()
    # JSON objects as text, or "". `extra` has the unknown fields, spelled as they came.
    headers = models.TextField()
    extra = models.TextField()
    payload = models.BinaryField(null=True)
    # Present when the clear columns are not the exact request.
    original = SealedField(null=True)
    # See `errors.ingest.work`. A log in format 1 has no `request_key`, and defaults in the rest.
    request_key = models.UUIDField(null=True)
    path_key = models.UUIDField(null=True)
    # When the request reached the service, if the log says; else `timestamp`.
    started_at = models.DateTimeField(null=True)
    work_state = models.TextField(choices=WorkState, db_default="")
    # The service that made the request.
    caller = models.TextField(db_default="")
    host = models.TextField(db_default="")

    class Meta:
        db_table = "fact_error_logs"
        indexes = [
            models.Index(fields=["application", "timestamp", "id"], name="log_by_time"),
            models.Index(fields=["series", "timestamp"], name="log_by_series"),
            models.Index(fields=["correlation_id"], name="log_by_correlation"),
            models.Index(fields=["user_id", "timestamp"], name="log_by_user"),
        ]


class Rollup(models.Model):
    """Each log counts once per span, in the bucket where it happened. Select rows with `rollups.covering`."""

    pk = models.CompositePrimaryKey("application", "span_seconds", "bucket", "series")
    application = unchecked_key(Application)
    span_seconds = models.IntegerField()
    bucket = models.DateTimeField()
    series = unchecked_key(LogSeries)
    logs = models.BigIntegerField()

    class Meta:
        db_table = "log_rollup"


class RecoveryState(models.TextChoices):
    UNRECOVERED = "unrecovered", _("Unrecovered")
    IN_DOUBT = "in_doubt", _("In doubt")
    RECOVERED = "recovered", _("Recovered")
    DISMISSED = "dismissed", _("Dismissed")
    NOT_REPLAYABLE = "not_replayable", _("Not replayable")


class LogRecovery(models.Model):
    """Which operation a log belongs to, and what became of it. Write it only through `recovery`.

    The replay package adds the row moments after ingest. It lasts as long as the operation does.
    """

    log = models.OneToOneField(
        ErrorLog, models.DO_NOTHING, primary_key=True, related_name="recovery", db_constraint=False
    )
    application = unchecked_key(Application)
    series = unchecked_key(LogSeries)
    operation_id = models.BigIntegerField(db_index=True)
    received_at = models.DateTimeField()
    timestamp = models.DateTimeField()
    # When it became recovered or dismissed.
    settled_at = models.DateTimeField(null=True)
    # True for exactly one log of each operation, so that operations can be counted.
    is_first = models.BooleanField()
    state = models.TextField(choices=RecoveryState)

    class Meta:
        db_table = "log_recovery"
        indexes = [
            models.Index(fields=["application", "state", "timestamp"], name="recovery_by_state"),
            models.Index(
                fields=["application", "settled_at"],
                include=["series", "timestamp"],
                condition=models.Q(is_first=True, state="recovered"),
                name="recovery_by_settling",
            ),
        ]


class RecoveryRollup(models.Model):
    """Like Rollup, split by recovery state and with operations as well as logs."""

    pk = models.CompositePrimaryKey("application", "span_seconds", "bucket", "series", "state")
    application = unchecked_key(Application)
    span_seconds = models.IntegerField()
    bucket = models.DateTimeField()
    series = unchecked_key(LogSeries)
    logs = models.BigIntegerField()
    operations = models.BigIntegerField()
    state = models.TextField(choices=RecoveryState)

    class Meta:
        db_table = "log_recovery_rollup"


class FeedEntry(models.Model):
    """New logs that one reader has yet to see; see `feeds`."""

    feed = models.TextField()
    # These name the partitions to look in.
    received_from = models.DateTimeField()
    received_to = models.DateTimeField()
    # Ascending.
    log_ids = ArrayField(models.BigIntegerField())

    class Meta:
        db_table = "log_feed"
        indexes = [models.Index(fields=["feed", "id"], name="feed_in_order")]


_UNBOUNDED = ("payload", "message", "stack_trace", "extra", "headers")


def log_sizes(logs: QuerySet[ErrorLog]) -> dict[int, int]:
    """The bytes in each log's long columns, by id. PostgreSQL knows them without reading the values."""
    lengths = [
        Coalesce(Func(column, function="octet_length", output_field=IntegerField()), 0)
        for column in _UNBOUNDED
    ]
    return dict(logs.values_list("id", reduce(add, lengths)))
