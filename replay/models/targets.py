from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import Application
from errors.base.access.roles import ADMINS_ONLY
from errors.base.vault.fields import SealedField
from errors.logs.environments import PRODUCTION_SPELLINGS
from replay.kafka.config import PARTITIONERS
from replay.models.secrets import has_credentials
from replay.transport.destination import is_listed
from replay.transport.target import DEFAULT_METHODS, DEFAULT_PATHS

MAX_TIMEOUT_SECONDS = 120
# What a target that names no environment takes.


class Kind(models.TextChoices):
    HTTP = "http", _("HTTP")
    KAFKA = "kafka", _("Kafka")
    CELERY = "celery", _("Celery")


def between(least: float, most: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(least), MaxValueValidator(most)]


def default_paths() -> list[str]:
    return list(DEFAULT_PATHS)


def default_methods() -> list[str]:
    return list(DEFAULT_METHODS)


class Target(models.Model):
    """Where one service's requests, dead letters or tasks are sent again."""

    access = ADMINS_ONLY

    application = models.ForeignKey(Application, models.CASCADE, related_name="+", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.HTTP)
    service_name = models.CharField(
        _("service"), max_length=512, help_text=_("Exactly as the service names itself in its logs.")
    )
    environments = ArrayField(
        models.CharField(max_length=512),
        verbose_name=_("environments"),
        size=100,
        default=list,
        blank=True,
        help_text=_("Separated by commas. Empty takes production, prod, live and logs with none."),
    )
    needs_approval = models.BooleanField(
        _("a second person approves"),
        default=False,
        help_text=_("A job or an edit waits until someone other than its author approves it."),
    )

    base_url = models.CharField(
        _("base URL"), max_length=2000, blank=True, help_text=_("The logged path and query are added to it.")
    )
    allowed_paths = ArrayField(
        models.CharField(max_length=500),
        verbose_name=_("allowed paths"),
        size=200,
        default=default_paths,
        help_text=_("Relative to the base URL. An asterisk matches anything."),
    )
    allowed_methods = ArrayField(
        models.CharField(max_length=10), verbose_name=_("allowed methods"), size=10, default=default_methods
    )
    anonymous_paths = ArrayField(
        models.CharField(max_length=500),
        verbose_name=_("paths open to anonymous requests"),
        size=200,
        default=list,
        blank=True,
        help_text=_("With credentials, a request that has no user is sent only to these paths."),
    )
    replay_reads = models.BooleanField(
        _("replay reads too"), default=False, help_text=_("For a service where a GET does work.")
    )
    extra_headers = ArrayField(
        models.CharField(max_length=100),
        verbose_name=_("more headers to send"),
        size=50,
        default=list,
        blank=True,
        help_text=_("Content, Accept, conditional, version and tenant headers always go. Name any others."),
    )
    serves_hosts = models.BooleanField(
        _("serves several hosts"),
        default=False,
        help_text=_("The original Host header goes with the request, and tells tenants apart."),
    )
    failure_rules = ArrayField(
        models.CharField(max_length=500),
        verbose_name=_("signs of failure in a 2xx answer"),
        size=20,
        default=list,
        blank=True,
        help_text=_('One to a line, such as /ok = false, /status != "done" or contains <Fault>.'),
    )
    applied_path = models.CharField(
        _("path that says what was applied"),
        max_length=500,
        blank=True,
        help_text=_("Such as /errata/applied. Errata asks there about operations in doubt."),
    )
    ca_certificates = models.TextField(
        _("CA certificates"),
        max_length=100_000,
        blank=True,
        help_text=_("In PEM. If given, only these are trusted."),
    )
    health_path = models.CharField(
        _("health path"),
        max_length=500,
        blank=True,
        help_text=_("Such as /healthz. Without it, a check only opens a connection."),
    )
    idempotent = models.BooleanField(
        _("honours Idempotency-Key"),
        default=False,
        help_text=_("Only then is a request with an unknown outcome sent again without asking a person."),
    )
    idempotency_window_hours = models.FloatField(
        _("hours it remembers a key"), default=24, validators=between(0.001, 87_600)
    )

    # Shown in lists. The connection itself is among the secrets.
    bootstrap_servers = models.TextField(blank=True)
    allowed_topics = ArrayField(
        models.CharField(max_length=249),
        verbose_name=_("allowed topics"),
        size=200,
        default=list,
        blank=True,
        help_text=_("A record goes back to its topic only if it is listed. An asterisk matches anything."),
    )
    partitioner = models.CharField(
        _("partitioner"),
        max_length=30,
        default=PARTITIONERS[0],
        choices=[(name, name) for name in PARTITIONERS],
        help_text=_("The one that the topic's producers use. The default is Java's."),
    )

    # The broker's URL, which is among the secrets, without its user and password.
    broker_address = models.TextField(blank=True, default="", db_default="")
    allowed_tasks = ArrayField(
        models.CharField(max_length=500),
        verbose_name=_("allowed tasks"),
        size=200,
        default=list,
        blank=True,
        help_text=_(
            "A task is sent only if it and all its callbacks are listed. An asterisk matches anything."
        ),
    )
    result_timeout_seconds = models.FloatField(
        _("seconds to wait for a task's result"),
        default=900,
        validators=between(1, 7 * 86_400),
        help_text=_("For its time in the queue, its run and its own retries. After that it is in doubt."),
    )

    timeout_seconds = models.FloatField(
        _("timeout, seconds"), default=15, validators=between(0.05, MAX_TIMEOUT_SECONDS)
    )
    rate_per_second = models.FloatField(
        _("requests per second"),
        default=50,
        null=True,
        blank=True,
        validators=between(0.001, 1_000_000),
        help_text=_("Empty for no limit."),
    )
    concurrency = models.IntegerField(_("requests at once"), default=8, validators=between(1, 256))
    max_attempts = models.IntegerField(_("attempts"), default=5, validators=between(1, 100))

    automatic = models.BooleanField(
        _("allow automatic replay"),
        default=False,
        help_text=_("For codes whose policy is automatic, and requests with the client's own key."),
    )
    automatic_every_minutes = models.IntegerField(
        _("minutes between automatic runs"), default=60, validators=between(1, 10_080)
    )
    automatic_max_age_hours = models.IntegerField(
        _("oldest request to replay automatically, hours"), default=24, validators=between(1, 87_600)
    )
    waived_codes = ArrayField(
        models.CharField(max_length=100),
        verbose_name=_("codes that need no idempotency key"),
        size=1000,
        default=list,
        blank=True,
        help_text=_("These are replayed automatically even though the user may have repeated the action."),
    )

    # JSON: signing secrets, `auth`, the Kafka connection and the broker's URL.
    secrets = SealedField()

    # The rest is written by the portal.
    automatic_ran_at = models.DateTimeField(null=True, blank=True)
    # Why automatic replay waits for an admin, or empty.
    automatic_paused = models.TextField(blank=True)
    checked_at = models.DateTimeField(null=True, blank=True)
    healthy = models.BooleanField(null=True, blank=True)
    health_detail = models.TextField(blank=True)
    asked_at = models.DateTimeField(null=True, blank=True)
    # Why `applied_path` last gave no usable answer: a key of `reasons.REASONS`, or empty.
    ask_failure = models.TextField(blank=True)
    # The rate allows no send before this.
    next_send_at = models.DateTimeField(null=True, blank=True)
    failures_in_a_row = models.IntegerField(default=0)

    class Meta:
        db_table = "replay_target"
        constraints = [
            # `targets.changes` also keeps lists that differ from overlapping.
            models.UniqueConstraint(
                fields=["application", "service_name", "kind", "environments"], name="target_per_environment"
            )
        ]

    def __str__(self) -> str:
        return f"{self.service_name} ({', '.join([self.kind, *self.environments])})"

    @property
    def label(self) -> str:
        """Tells it from its service's other targets."""
        environments = ", ".join(self.environments)
        return f"{self.service_name} ({environments})" if environments else self.service_name

    @property
    def is_kafka(self) -> bool:
        return self.kind == Kind.KAFKA

    @property
    def address(self) -> str:
        return self.base_url or self.bootstrap_servers or self.broker_address

    @property
    def taken_environments(self) -> frozenset[str]:
        """In lower case."""
        return frozenset(map(str.lower, self.environments)) or PRODUCTION_SPELLINGS

    @property
    def has_credentials(self) -> bool:
        """Fixed headers, a JWT or a client certificate. The signature alone grants nothing."""
        return has_credentials(self.secrets)

    def takes(self, environment: str) -> bool:
        return environment.strip().lower() in self.taken_environments

    def is_open_to_anonymous(self, endpoint: str) -> bool:
        return is_listed(endpoint, self.anonymous_paths)
