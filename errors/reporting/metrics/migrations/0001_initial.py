from decimal import Decimal

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="StandardMetricsGiven",
            fields=[
                (
                    "application",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="access.application",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AttemptSeries",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("service_name", models.TextField()),
                ("route", models.TextField()),
                ("attempts", models.BigIntegerField()),
                (
                    "application",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="access.application",
                    ),
                ),
            ],
            options={
                "db_table": "attempt_series",
            },
        ),
        migrations.CreateModel(
            name="AttemptRollup",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "application",
                        "span_seconds",
                        "bucket",
                        "series",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("span_seconds", models.IntegerField()),
                ("bucket", models.DateTimeField()),
                ("attempts", models.BigIntegerField()),
                ("hours", models.IntegerField()),
                (
                    "application",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="access.application",
                    ),
                ),
                (
                    "series",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="insights.attemptseries",
                    ),
                ),
            ],
            options={
                "db_table": "attempt_rollup",
            },
        ),
        migrations.CreateModel(
            name="Metric",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "slug",
                    models.SlugField(
                        help_text="Codes and alerts refer to the metric by it.",
                        max_length=60,
                        verbose_name="short name",
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                ("description", models.CharField(blank=True, max_length=500, verbose_name="description")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("success_rate", "Share of attempts that succeeded"),
                            ("failure_rate", "Share of attempts that failed"),
                            ("count", "Failures, per 1,000 attempts where known"),
                            ("cost", "Cost of lost operations"),
                            ("recovery_delay", "Time from failure to recovery"),
                            ("resolution_delay", "Time to resolve a group"),
                        ],
                        max_length=20,
                        verbose_name="kind",
                    ),
                ),
                (
                    "all_failures",
                    models.BooleanField(
                        default=False,
                        help_text="Otherwise: the codes linked to this metric in the registry, and those chosen below.",
                        verbose_name="Count every failure, whatever its code",
                    ),
                ),
                (
                    "codes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100),
                        blank=True,
                        default=list,
                        size=200,
                        help_text="One to a line, here and below.",
                        verbose_name="more codes",
                    ),
                ),
                (
                    "http_statuses",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(
                            validators=[
                                django.core.validators.MinValueValidator(100),
                                django.core.validators.MaxValueValidator(599),
                            ]
                        ),
                        blank=True,
                        default=list,
                        help_text="Failures with one of these count too.",
                        size=50,
                        verbose_name="HTTP statuses",
                    ),
                ),
                (
                    "status_domain",
                    models.SmallIntegerField(
                        blank=True,
                        help_text="With 8, the statuses count only for codes ERR-8xx.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(9),
                        ],
                        verbose_name="domain of those statuses",
                    ),
                ),
                (
                    "routes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            max_length=200,
                            validators=[
                                django.core.validators.RegexValidator(
                                    "^[/*]", "Start with a slash or an asterisk."
                                )
                            ],
                        ),
                        blank=True,
                        default=list,
                        help_text="An asterisk matches anything. If empty, a rate uses the endpoints of its codes.",
                        size=100,
                        verbose_name="only these routes",
                    ),
                ),
                (
                    "services",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=200),
                        blank=True,
                        default=list,
                        size=100,
                        verbose_name="only these services",
                    ),
                ),
                (
                    "cost_per_operation",
                    models.DecimalField(
                        blank=True,
                        decimal_places=4,
                        help_text="Until it is set, the metric shows operations.",
                        max_digits=16,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(Decimal("0"))],
                        verbose_name="cost of one operation",
                    ),
                ),
                (
                    "currency",
                    models.CharField(
                        blank=True,
                        max_length=3,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Z]{3}\\Z", "Use a three-letter code such as RUB or USD."
                            )
                        ],
                        verbose_name="currency",
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="metrics",
                        to="access.application",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("application", "slug"),
                        name="metric_slug_once",
                        violation_error_code="taken",
                        violation_error_message="Another metric already has this short name.",
                    )
                ],
            },
        ),
    ]
