import uuid

import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import errors.base.vault.fields
import errors.reporting.alerts.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("insights", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="AlertSettings",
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
                (
                    "cool_down_minutes",
                    models.IntegerField(
                        default=15,
                        help_text="The same alert is not sent again sooner than this.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="cool-down, minutes",
                    ),
                ),
                (
                    "spike_factor",
                    models.IntegerField(
                        default=5,
                        help_text="The last 10 minutes of a group are compared with its previous 24 hours.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="spike: times the usual rate",
                    ),
                ),
                (
                    "spike_least_logs",
                    models.IntegerField(
                        default=30,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000000),
                        ],
                        verbose_name="spike: least logs in 10 minutes",
                    ),
                ),
                (
                    "database_limit_gb",
                    models.IntegerField(
                        blank=True,
                        help_text="For PostgreSQL on another machine, whose disk Errata cannot see.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="room for the database, GB",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="EventCursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("last_id", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Alert",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("books", "Replay records are inconsistent"),
                            ("worker", "Workers stalled"),
                            ("disk", "Disk filling"),
                            ("in_doubt", "Operations in doubt"),
                            ("job_paused", "Replay job paused"),
                            ("dead_letters", "Dead letters cannot be read"),
                            ("held", "Held requests growing"),
                            ("upkeep", "Background work failing"),
                            ("metric", "Metric past its threshold"),
                            ("spike", "Spike"),
                            ("mobile_spike", "Spike in the mobile app"),
                            ("regression", "Regression"),
                            ("new_group", "New group"),
                        ],
                        max_length=20,
                    ),
                ),
                ("key", models.TextField()),
                ("team", models.TextField()),
                ("link", models.TextField()),
                ("facts", models.JSONField()),
                ("level", models.BigIntegerField()),
                ("opened_at", models.DateTimeField()),
                ("closed_at", models.DateTimeField(null=True)),
                ("clear_since", models.DateTimeField(null=True)),
                ("announce_at", models.DateTimeField(null=True)),
                ("announced_at", models.DateTimeField(null=True)),
                (
                    "application",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.application",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, verbose_name="name")),
                (
                    "medium",
                    models.CharField(
                        choices=[
                            ("telegram", "Telegram"),
                            ("slack", "Slack-compatible webhook"),
                            ("webhook", "Signed webhook"),
                            ("email", "Email"),
                        ],
                        max_length=20,
                    ),
                ),
                ("enabled", models.BooleanField(default=True, verbose_name="Send alerts to this channel")),
                (
                    "language",
                    models.CharField(
                        choices=[("en", "English"), ("ru", "Русский")],
                        default="en",
                        max_length=10,
                        verbose_name="language",
                    ),
                ),
                (
                    "teams",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100),
                        blank=True,
                        default=list,
                        help_text="Owning teams, one to a line. With none, it gets all that no team's channel takes.",
                        size=100,
                        verbose_name="teams",
                    ),
                ),
                (
                    "kinds",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("books", "Replay records are inconsistent"),
                                ("worker", "Workers stalled"),
                                ("disk", "Disk filling"),
                                ("in_doubt", "Operations in doubt"),
                                ("job_paused", "Replay job paused"),
                                ("dead_letters", "Dead letters cannot be read"),
                                ("held", "Held requests growing"),
                                ("upkeep", "Background work failing"),
                                ("metric", "Metric past its threshold"),
                                ("spike", "Spike"),
                                ("mobile_spike", "Spike in the mobile app"),
                                ("regression", "Regression"),
                                ("new_group", "New group"),
                            ],
                            max_length=20,
                        ),
                        default=errors.reporting.alerts.models.every_kind,
                        size=50,
                    ),
                ),
                (
                    "chat_id",
                    models.CharField(
                        blank=True,
                        help_text="A number such as -1001234567890, or @channel.",
                        max_length=100,
                        verbose_name="chat",
                    ),
                ),
                (
                    "api_url",
                    models.CharField(
                        blank=True,
                        help_text="Leave it empty unless you run your own Bot API server or a relay.",
                        max_length=500,
                        verbose_name="Bot API address",
                    ),
                ),
                (
                    "recipients",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.EmailField(max_length=254),
                        blank=True,
                        default=list,
                        help_text="One address to a line.",
                        size=50,
                        verbose_name="recipients",
                    ),
                ),
                ("secrets", errors.base.vault.fields.SealedField()),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="access.application"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("message_id", models.UUIDField(default=uuid.uuid4)),
                (
                    "lane",
                    models.CharField(
                        choices=[("urgent", "Urgent"), ("stormy", "Stormy"), ("test", "Test")], max_length=10
                    ),
                ),
                ("subject", models.TextField()),
                ("text", models.TextField()),
                ("items", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Waiting"), ("sent", "Sent"), ("failed", "Not delivered")],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("due_at", models.DateTimeField()),
                ("attempts", models.IntegerField(default=0)),
                ("sent_at", models.DateTimeField(null=True)),
                ("failure", models.TextField()),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="access.application"
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="alerts.channel",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("recovered", models.BooleanField(default=False)),
                ("waiting", models.BooleanField(default=True)),
                (
                    "alert",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notices", to="alerts.alert"
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="alerts.channel"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Threshold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "direction",
                    models.CharField(
                        choices=[("above", "above"), ("below", "below")],
                        default="above",
                        max_length=10,
                        verbose_name="alert when it is",
                    ),
                ),
                (
                    "value",
                    models.FloatField(
                        help_text="In the metric's own unit: per cent for a rate, seconds for a delay, money for a cost.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1000000000000000.0),
                        ],
                        verbose_name="threshold",
                    ),
                ),
                (
                    "window_minutes",
                    models.IntegerField(
                        default=60,
                        validators=[
                            django.core.validators.MinValueValidator(5),
                            django.core.validators.MaxValueValidator(43200),
                        ],
                        verbose_name="over the last, minutes",
                    ),
                ),
                (
                    "team",
                    models.CharField(
                        blank=True,
                        help_text="If empty, the catch-all channels are told.",
                        max_length=100,
                        verbose_name="team",
                    ),
                ),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="access.application"
                    ),
                ),
                (
                    "metric",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="insights.metric",
                        verbose_name="metric",
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["application", "id"], name="alert_newest"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(fields=["application", "kind", "announced_at"], name="alert_lately_announced"),
        ),
        migrations.AddIndex(
            model_name="alert",
            index=models.Index(
                condition=models.Q(("announce_at__isnull", False)), fields=["announce_at"], name="alert_due"
            ),
        ),
        migrations.AddConstraint(
            model_name="alert",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed_at", None)),
                fields=("application", "kind", "key"),
                name="alert_open_once",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "pending")), fields=["due_at"], name="delivery_due"
            ),
        ),
        migrations.AddIndex(
            model_name="notice",
            index=models.Index(
                condition=models.Q(("waiting", True)), fields=["channel"], name="notice_waiting"
            ),
        ),
    ]
