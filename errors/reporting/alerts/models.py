from uuid import uuid4

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from errors.base.access.models import Application
from errors.base.access.roles import ADMINS_ONLY, Access, Permission
from errors.base.vault.fields import SealedField
from errors.reporting.alerts.kinds import EVENTS, AlertKind, EventType, Priority
from errors.reporting.metrics.models import Metric
from errors.reporting.metrics.readings import Unit


def between(least: float, most: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(least), MaxValueValidator(most)]


def every_kind() -> list[str]:
    return list(AlertKind.values)


class Medium(models.TextChoices):
    TELEGRAM = "telegram", _("Telegram")
    SLACK = "slack", _("Slack-compatible webhook")
    WEBHOOK = "webhook", _("Signed webhook")
    EMAIL = "email", pgettext_lazy("kind of channel", "Email")


class Channel(models.Model):
    application = models.ForeignKey(Application, models.CASCADE, related_name="+")
    name = models.CharField(_("name"), max_length=100)
    medium = models.CharField(max_length=20, choices=Medium)
    enabled = models.BooleanField(_("Send alerts to this channel"), default=True)
    language = models.CharField(_("language"), max_length=10, choices=settings.LANGUAGES, default="en")
    teams = ArrayField(
        models.CharField(max_length=100),
        verbose_name=_("teams"),
        size=100,
        default=list,
        blank=True,
        help_text=_("Owning teams, one to a line. With none, it gets all that no team's channel takes."),
    )
    environments = ArrayField(
        models.CharField(max_length=100),
        verbose_name=_("environments"),
        size=100,
        default=list,
        blank=True,
        help_text=_("With none, it hears production but not staging, test and the like. * is every one."),
    )
    events = ArrayField(models.CharField(max_length=30, choices=EventType), size=50, default=list, blank=True)
    kinds = ArrayField(models.CharField(max_length=20, choices=AlertKind), size=50, default=every_kind)
    chat_id = models.CharField(
        _("chat"), max_length=100, blank=True, help_text=_("A number such as -1001234567890, or @channel.")
    )
    api_url = models.CharField(
        _("Bot API address"),
        max_length=500,
        blank=True,
        help_text=_("Leave it empty unless you run your own Bot API server or a relay."),
    )
    recipients = ArrayField(
        models.EmailField(),
        verbose_name=_("recipients"),
        size=50,
        default=list,
        blank=True,
        help_text=_("One address to a line."),
    )
    # A JSON object; see `channels.SECRETS`.
    secrets = SealedField()

    access = ADMINS_ONLY

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name


class AlertSettings(models.Model):
    """An application without a row has the defaults."""

    application = models.OneToOneField(Application, models.CASCADE, primary_key=True, related_name="+")
    cool_down_minutes = models.IntegerField(
        _("cool-down, minutes"),
        default=15,
        validators=between(0, 10_080),
        help_text=_("The same alert is not sent again sooner than this."),
    )
    spike_factor = models.IntegerField(
        _("spike: times the usual rate"),
        default=5,
        validators=between(2, 1000),
        help_text=_("The last 10 minutes of a group are compared with its previous 24 hours."),
    )
    spike_least_logs = models.IntegerField(
        _("spike: least logs in 10 minutes"), default=30, validators=between(1, 10**9)
    )
    database_limit_gb = models.IntegerField(
        _("room for the database, GB"),
        null=True,
        blank=True,
        validators=between(1, 10**6),
        help_text=_("For PostgreSQL on another machine, whose disk Errata cannot see."),
    )

    access = ADMINS_ONLY

    @classmethod
    def of(cls, application: Application) -> "AlertSettings":
        return cls.objects.filter(application=application).first() or cls(application=application)


class Direction(models.TextChoices):
    ABOVE = "above", _("above")
    BELOW = "below", _("below")


class Threshold(models.Model):
    application = models.ForeignKey(Application, models.CASCADE, related_name="+")
    metric = models.ForeignKey(Metric, models.CASCADE, related_name="+", verbose_name=_("metric"))
    direction = models.CharField(_("alert when it is"), max_length=10, choices=Direction, default="above")
    value = models.FloatField(_("threshold"), validators=between(0, 1e15))
    unit = models.CharField(
        _("unit"),
        max_length=20,
        choices=Unit,
        blank=True,
        help_text=_("By default, the one that the metric shows now. The threshold keeps it."),
    )
    window_minutes = models.IntegerField(
        _("over the last, minutes"), default=60, validators=between(5, 43_200)
    )
    environment = models.CharField(
        _("environment"),
        max_length=100,
        blank=True,
        help_text=_("If empty, production where there is one. * is all of them together."),
    )
    team = models.CharField(
        _("team"), max_length=100, blank=True, help_text=_("If empty, the catch-all channels are told.")
    )

    access = ADMINS_ONLY

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.metric.slug} {'>' if self.direction == Direction.ABOVE else '<'} {self.value:g}"


class Alert(models.Model):
    """One problem, from when it began until it ended. An event, such as a new group, is closed at once."""

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=20, choices=AlertKind)
    key = models.TextField()
    team = models.TextField()
    link = models.TextField()
    facts = models.JSONField()
    level = models.BigIntegerField()
    # See Finding.
    priority = models.CharField(max_length=10, choices=Priority, default=Priority.URGENT)
    environment = models.TextField(default="")
    group_id = models.BigIntegerField(null=True, db_index=True)
    began_at = models.DateTimeField(null=True)
    opened_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)
    # When the check stopped finding it.
    clear_since = models.DateTimeField(null=True)
    # When to notify the channels. Null if nothing is left to send.
    announce_at = models.DateTimeField(null=True)
    announced_at = models.DateTimeField(null=True)

    access = Access(view=Permission.VIEW, change=Permission.MANAGE)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["application", "kind", "key"], condition=Q(closed_at=None), name="alert_open_once"
            )
        ]
        indexes = [
            models.Index(fields=["application", "id"], name="alert_newest"),
            models.Index(fields=["application", "kind", "announced_at"], name="alert_lately_announced"),
            models.Index(fields=["announce_at"], condition=Q(announce_at__isnull=False), name="alert_due"),
        ]

    @property
    def is_event(self) -> bool:
        return self.kind in EVENTS


class Notice(models.Model):
    """An alert or its recovery, queued for one channel until a message includes it."""

    channel = models.ForeignKey(Channel, models.CASCADE, related_name="+")
    alert = models.ForeignKey(Alert, models.CASCADE, related_name="notices")
    recovered = models.BooleanField(default=False)
    waiting = models.BooleanField(default=True)
    delivery = models.ForeignKey("Delivery", models.SET_NULL, null=True, related_name="+")

    class Meta:
        indexes = [models.Index(fields=["channel"], condition=Q(waiting=True), name="notice_waiting")]


class DeliveryState(models.TextChoices):
    PENDING = "pending", pgettext_lazy("alert message", "Waiting")
    SENT = "sent", pgettext_lazy("alert message", "Sent")
    FAILED = "failed", pgettext_lazy("alert message", "Not delivered")


class Delivery(models.Model):
    """One message in the outbox."""

    application = models.ForeignKey(Application, models.CASCADE, related_name="+")
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="deliveries")
    # The same on every attempt, so that a receiver can drop a repeat.
    message_id = models.UUIDField(default=uuid4)
    priority = models.CharField(max_length=10, choices=Priority, db_column="lane")
    subject = models.TextField()
    text = models.TextField()
    # The alerts as data, for a signed webhook; or an event's `type` and `data`.
    items = models.JSONField()
    state = models.CharField(max_length=10, choices=DeliveryState, default=DeliveryState.PENDING)
    created_at = models.DateTimeField()
    due_at = models.DateTimeField()
    attempts = models.IntegerField(default=0)
    sent_at = models.DateTimeField(null=True)
    # Why the last attempt failed, in English; `failures.explain` words it for a page. It quotes no secret.
    failure = models.TextField()
    # The mail server's answer for each recipient whom the next attempt must skip.
    smtp_codes = models.JSONField(default=dict, db_default={})

    access = ADMINS_ONLY

    class Meta:
        indexes = [
            models.Index(fields=["priority", "due_at"], condition=Q(state="pending"), name="delivery_due"),
            models.Index(
                fields=["channel", "attempts", "id"], condition=Q(state="pending"), name="delivery_in_order"
            ),
        ]


class EventCursor(models.Model):
    """The last group event that alerts have seen. There is one row."""

    last_id = models.BigIntegerField(default=0)
