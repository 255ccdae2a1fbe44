import re
from decimal import Decimal

from django.contrib.postgres.fields import ArrayField
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from errors.base.access.models import ROUTE_PATTERN, Application
from errors.base.access.roles import Access, Permission
from errors.logs.models import unchecked_key
from errors.registry.codes import canonical_code
from errors.reporting.metrics.standard import STANDARD_TEXTS, MetricKind

CURRENCY = RegexValidator(r"^[A-Z]{3}\Z", _("Use a three-letter code such as RUB or USD."))
_BETWEEN_CODES = re.compile(r"[,;]|(?<=\b[0-9]{3})\s+(?=(?:ERR[-_ ]?)?[0-9]{3}\b)", re.IGNORECASE)


class Metric(models.Model):
    """A kind, a choice of failures, and parameters. A published code links itself by the slug."""

    application = models.ForeignKey(Application, models.CASCADE, related_name="metrics")
    slug = models.SlugField(
        _("short name"), max_length=60, help_text=_("Codes and alerts refer to the metric by it.")
    )
    name = models.CharField(_("name"), max_length=100)
    description = models.CharField(_("description"), max_length=500, blank=True)
    kind = models.CharField(_("kind"), max_length=20, choices=MetricKind)
    all_failures = models.BooleanField(
        _("Count every failure, whatever its code"),
        default=False,
        help_text=_("Otherwise: the codes linked to this metric in the registry, and those chosen below."),
    )
    codes = ArrayField(
        models.CharField(max_length=100),
        verbose_name=_("more codes"),
        size=200,
        default=list,
        blank=True,
        help_text=_("Separated by commas or lines, here and below."),
    )
    http_statuses = ArrayField(
        models.SmallIntegerField(validators=[MinValueValidator(100), MaxValueValidator(599)]),
        verbose_name=_("HTTP statuses"),
        size=50,
        default=list,
        blank=True,
        help_text=_("Failures with one of these count too."),
    )
    status_domain = models.SmallIntegerField(
        _("domain of those statuses"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0), MaxValueValidator(9)],
        help_text=_("With 8, the statuses count only for codes ERR-8xx."),
    )
    routes = ArrayField(
        models.CharField(max_length=200, validators=[ROUTE_PATTERN]),
        verbose_name=_("only these routes"),
        size=100,
        default=list,
        blank=True,
        help_text=_("An asterisk matches anything. If empty, a rate uses the endpoints of its codes."),
    )
    services = ArrayField(
        models.CharField(max_length=200),
        verbose_name=_("only these services"),
        size=100,
        default=list,
        blank=True,
    )
    cost_per_operation = models.DecimalField(
        _("cost of one operation"),
        max_digits=16,
        decimal_places=4,
        null=True,
        blank=True,
        validators=[MinValueValidator(Decimal(0))],
        help_text=_("Until it is set, the metric shows operations."),
    )
    currency = models.CharField(_("currency"), max_length=3, blank=True, validators=[CURRENCY])

    access = Access(view=Permission.VIEW, change=Permission.MANAGE)

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(
                fields=["application", "slug"],
                name="metric_slug_once",
                violation_error_code="taken",
                violation_error_message=_("Another metric already has this short name."),
            )
        ]

    def __str__(self) -> str:
        return _translated(self.name)

    @property
    def shown_description(self) -> str:
        return _translated(self.description)

    @property
    def higher_is_better(self) -> bool:
        return self.kind == MetricKind.SUCCESS

    def clean(self) -> None:
        typed = (part for entry in self.codes for part in _BETWEEN_CODES.split(entry))
        self.codes = list(dict.fromkeys(filter(None, map(canonical_code, typed))))
        if self.cost_per_operation is not None and not self.currency:
            raise ValidationError({"currency": _("A cost needs a currency.")})


def _translated(text: str) -> str:
    """Our own wording follows the reader's language. An admin's stays as typed."""
    return gettext(text) if text in STANDARD_TEXTS else text


class StandardMetricsGiven(models.Model):
    """Marks an application that has had the standard metrics, so that a deleted one stays deleted."""

    application = models.OneToOneField(Application, models.CASCADE, primary_key=True, related_name="+")


class AttemptSeries(models.Model):
    """The attempts on one route of one service. The id is a hash; see `attempts.series_id`."""

    id = models.BigIntegerField(primary_key=True)
    application = models.ForeignKey(Application, models.DO_NOTHING, related_name="+", db_constraint=False)
    service_name = models.TextField()
    route = models.TextField()
    # Empty when the service did not say, which counts as production.
    environment = models.TextField(default="", db_default="")
    # Every attempt ever reported. Nothing lowers it.
    attempts = models.BigIntegerField()

    class Meta:
        db_table = "attempt_series"


class AttemptRollup(models.Model):
    """Each attempt counts once per span, as logs do in their Rollup."""

    pk = models.CompositePrimaryKey("application", "span_seconds", "bucket", "series")
    application = unchecked_key(Application)
    span_seconds = models.IntegerField()
    bucket = models.DateTimeField()
    series = unchecked_key(AttemptSeries)
    attempts = models.BigIntegerField()
    # Bit n is set when the row has attempts in hour n of its UTC day.
    hours = models.IntegerField()

    class Meta:
        db_table = "attempt_rollup"
