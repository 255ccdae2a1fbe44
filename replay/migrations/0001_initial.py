import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import errors.base.vault.fields
import replay.models.jobs
import replay.models.targets


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="BooksAudit",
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
                ("checked_at", models.DateTimeField()),
                ("findings", models.JSONField()),
            ],
            options={
                "db_table": "replay_books_audit",
            },
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_at", models.DateTimeField()),
                ("last_at", models.DateTimeField()),
                ("received_at", models.DateTimeField()),
                ("log_id", models.BigIntegerField()),
                ("log_received_at", models.DateTimeField()),
                ("log_timestamp", models.DateTimeField()),
                ("salt", models.BigIntegerField()),
                ("delivered_at", models.DateTimeField(null=True)),
                ("changed_at", models.DateTimeField(null=True)),
                ("key_sent_at", models.DateTimeField(null=True)),
                ("fingerprint", models.UUIDField()),
                ("logs", models.IntegerField(default=0)),
                ("attempts", models.IntegerField(default=0)),
                ("closed_attempts", models.IntegerField(default=0)),
                ("round", models.IntegerField(default=0)),
                ("revision", models.SmallIntegerField(default=0)),
                ("reopened", models.SmallIntegerField(default=0)),
                ("automatic_runs", models.SmallIntegerField(default=0)),
                ("keyed", models.BooleanField()),
                ("dead_letter", models.BooleanField()),
                ("imported", models.BooleanField()),
                ("doubt", models.BooleanField(default=False)),
                ("edited", models.BooleanField(default=False)),
                ("held", models.BooleanField(default=False)),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("open", "Open"),
                            ("pending", "Pending"),
                            ("sending", "Sending"),
                            ("in_doubt", "In doubt"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                            ("delivered", "Delivered"),
                            ("dismissed", "Dismissed"),
                            ("not_replayable", "Not replayable"),
                        ]
                    ),
                ),
                (
                    "resting",
                    models.TextField(
                        choices=[
                            ("open", "Open"),
                            ("pending", "Pending"),
                            ("sending", "Sending"),
                            ("in_doubt", "In doubt"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                            ("delivered", "Delivered"),
                            ("dismissed", "Dismissed"),
                            ("not_replayable", "Not replayable"),
                        ],
                        default="open",
                    ),
                ),
                ("no_replay", models.TextField()),
                ("service_name", models.TextField()),
                ("route", models.TextField()),
                ("user_id", models.TextField()),
                (
                    "error_codes",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None),
                ),
                ("note", models.TextField(default="")),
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
            ],
            options={
                "db_table": "replay_operation",
            },
        ),
        migrations.CreateModel(
            name="Seat",
            fields=[
                ("name", models.TextField(primary_key=True, serialize=False)),
                ("holder", models.UUIDField()),
                ("until", models.DateTimeField()),
            ],
            options={
                "db_table": "replay_seat",
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("preparing", "Preparing"),
                            ("preview", "Preview"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("finished", "Finished"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="preparing",
                    ),
                ),
                ("automatic", models.BooleanField(default=False)),
                ("created_by", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("selection", errors.base.vault.fields.SealedField()),
                ("patch", errors.base.vault.fields.SealedField(null=True)),
                ("force_reason", models.TextField(default="")),
                ("collected", models.BooleanField(default=False)),
                ("checked_to", models.BigIntegerField(default=0)),
                ("checked", models.BigIntegerField(default=0)),
                ("logs", models.BigIntegerField(default=0)),
                ("summary", models.JSONField(default=dict)),
                ("target_ids", models.JSONField(default=list)),
                ("counts", models.JSONField(default=replay.models.jobs.no_counts)),
                ("reserving", models.BooleanField(default=False)),
                ("limit_left", models.BigIntegerField(null=True)),
                ("trial_size", models.IntegerField(default=10)),
                ("trial_left", models.IntegerField(default=0)),
                ("trial_delivered", models.IntegerField(default=0)),
                ("started_at", models.DateTimeField(null=True)),
                ("moved_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "pause",
                    models.TextField(
                        choices=[
                            ("person", "A person paused it."),
                            ("trial", "Most of the trial was not delivered."),
                            ("failing", "The target keeps failing."),
                            ("unauthorized", "The target refuses the portal's credentials."),
                            ("everything", "All replay was paused."),
                        ],
                        default="",
                    ),
                ),
                ("pause_detail", models.TextField(default="")),
                ("pauses", models.IntegerField(default=0)),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="access.application"
                    ),
                ),
            ],
            options={
                "db_table": "replay_job",
            },
        ),
        migrations.CreateModel(
            name="KeptRequest",
            fields=[
                (
                    "operation",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="replay.operation",
                    ),
                ),
                ("original", errors.base.vault.fields.SealedField(null=True)),
                ("original_shown", errors.base.vault.fields.SealedField(null=True)),
                ("edited", errors.base.vault.fields.SealedField(null=True)),
                ("edited_shown", models.BinaryField(null=True)),
            ],
            options={
                "db_table": "replay_kept_request",
            },
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target_id", models.BigIntegerField(null=True)),
                ("happened_at", models.DateTimeField()),
                ("lane", models.BigIntegerField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("attempt_id", models.BigIntegerField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("seen_attempts", models.IntegerField()),
                ("tries", models.IntegerField(default=0)),
                ("reserved", models.BooleanField(default=False)),
                ("may_be_repeated", models.BooleanField(default=False)),
                ("patched", models.BooleanField(default=False)),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("pending", "Pending"),
                            ("sending", "Sending"),
                            ("delivered", "Delivered"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                            ("in_doubt", "In doubt"),
                            ("skipped", "Skipped"),
                            ("cancelled", "Cancelled"),
                        ]
                    ),
                ),
                ("reason", models.TextField(default="")),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="replay.job",
                    ),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="replay.operation",
                    ),
                ),
            ],
            options={
                "db_table": "replay_item",
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("item_id", models.BigIntegerField()),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("number", models.IntegerField()),
                ("round", models.IntegerField()),
                ("duration_ms", models.IntegerField(null=True)),
                ("revision", models.SmallIntegerField()),
                ("status", models.SmallIntegerField(null=True)),
                ("deduplicated", models.BooleanField()),
                ("late", models.BooleanField(default=False)),
                (
                    "outcome",
                    models.TextField(
                        choices=[
                            ("sending", "Sending"),
                            ("delivered", "Delivered"),
                            ("retry", "Not applied"),
                            ("unauthorized", "Unauthorized"),
                            ("rejected", "Rejected"),
                            ("unknown", "Unknown"),
                            ("lost", "No result"),
                        ],
                        default="sending",
                    ),
                ),
                ("kind", models.TextField(default="")),
                ("error_code", models.TextField(default="")),
                ("answer", models.TextField(default="")),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="replay.job",
                    ),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="replay.operation",
                    ),
                ),
            ],
            options={
                "db_table": "replay_attempt",
            },
        ),
        migrations.CreateModel(
            name="OutcomeTotal",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "application",
                        "outcome",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("outcome", models.TextField()),
                ("attempts", models.BigIntegerField()),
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
            options={
                "db_table": "replay_outcome_total",
            },
        ),
        migrations.CreateModel(
            name="Target",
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
                        choices=[("http", "HTTP"), ("kafka", "Kafka")], default="http", max_length=10
                    ),
                ),
                (
                    "service_name",
                    models.CharField(
                        help_text="Exactly as the service names itself in its logs.",
                        max_length=512,
                        verbose_name="service",
                    ),
                ),
                (
                    "base_url",
                    models.CharField(
                        blank=True,
                        help_text="The logged path and query are added to it.",
                        max_length=2000,
                        verbose_name="base URL",
                    ),
                ),
                (
                    "allowed_paths",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=500),
                        default=replay.models.targets.default_paths,
                        help_text="Relative to the base URL. An asterisk matches anything.",
                        size=200,
                        verbose_name="allowed paths",
                    ),
                ),
                (
                    "allowed_methods",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=10),
                        default=replay.models.targets.default_methods,
                        size=10,
                        verbose_name="allowed methods",
                    ),
                ),
                (
                    "health_path",
                    models.CharField(
                        blank=True,
                        help_text="Such as /healthz. Without it, a check only opens a connection.",
                        max_length=500,
                        verbose_name="health path",
                    ),
                ),
                (
                    "idempotent",
                    models.BooleanField(
                        default=False,
                        help_text="Only then is a request with an unknown outcome sent again without asking a person.",
                        verbose_name="honours Idempotency-Key",
                    ),
                ),
                (
                    "idempotency_window_hours",
                    models.FloatField(
                        default=24,
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(87600),
                        ],
                        verbose_name="hours it remembers a key",
                    ),
                ),
                ("bootstrap_servers", models.TextField(blank=True)),
                (
                    "allowed_topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=249),
                        blank=True,
                        default=list,
                        help_text="A record goes back to its topic only if it is listed. An asterisk matches anything.",
                        size=200,
                        verbose_name="allowed topics",
                    ),
                ),
                (
                    "partitioner",
                    models.CharField(
                        choices=[
                            ("murmur2_random", "murmur2_random"),
                            ("consistent_random", "consistent_random"),
                            ("fnv1a_random", "fnv1a_random"),
                            ("murmur2", "murmur2"),
                            ("consistent", "consistent"),
                            ("fnv1a", "fnv1a"),
                        ],
                        default="murmur2_random",
                        help_text="The one that the topic's producers use. The default is Java's.",
                        max_length=30,
                        verbose_name="partitioner",
                    ),
                ),
                (
                    "timeout_seconds",
                    models.FloatField(
                        default=15,
                        validators=[
                            django.core.validators.MinValueValidator(0.05),
                            django.core.validators.MaxValueValidator(120),
                        ],
                        verbose_name="timeout, seconds",
                    ),
                ),
                (
                    "rate_per_second",
                    models.FloatField(
                        blank=True,
                        default=50,
                        help_text="Empty for no limit.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(1000000),
                        ],
                        verbose_name="requests per second",
                    ),
                ),
                (
                    "concurrency",
                    models.IntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(256),
                        ],
                        verbose_name="requests at once",
                    ),
                ),
                (
                    "max_attempts",
                    models.IntegerField(
                        default=5,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="attempts",
                    ),
                ),
                (
                    "automatic",
                    models.BooleanField(
                        default=False,
                        help_text="For codes whose policy is automatic, and requests with the client's own key.",
                        verbose_name="allow automatic replay",
                    ),
                ),
                (
                    "automatic_every_minutes",
                    models.IntegerField(
                        default=60,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="minutes between automatic runs",
                    ),
                ),
                (
                    "automatic_max_age_hours",
                    models.IntegerField(
                        default=24,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(87600),
                        ],
                        verbose_name="oldest request to replay automatically, hours",
                    ),
                ),
                (
                    "waived_codes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=100),
                        blank=True,
                        default=list,
                        help_text="These are replayed automatically even though the user may have repeated the action.",
                        size=1000,
                        verbose_name="codes that need no idempotency key",
                    ),
                ),
                ("secrets", errors.base.vault.fields.SealedField()),
                ("automatic_ran_at", models.DateTimeField(blank=True, null=True)),
                ("automatic_paused", models.TextField(blank=True)),
                ("checked_at", models.DateTimeField(blank=True, null=True)),
                ("healthy", models.BooleanField(blank=True, null=True)),
                ("health_detail", models.TextField(blank=True)),
                ("next_send_at", models.DateTimeField(blank=True, null=True)),
                ("failures_in_a_row", models.IntegerField(default=0)),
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
            options={
                "db_table": "replay_target",
            },
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "application"], name="job_by_state"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["fingerprint"], name="operation_by_fingerprint"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["application", "state", "id"], name="operation_by_state"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["received_at"], name="operation_by_receipt"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(
                condition=models.Q(
                    ("held", False), ("no_replay", ""), models.Q(("state", "delivered"), _negated=True)
                ),
                fields=["log_received_at"],
                name="operation_needs_log",
            ),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(
                condition=models.Q(("held", True)), fields=["application", "state"], name="operation_held"
            ),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(
                condition=models.Q(("dead_letter", True)),
                fields=["state", "id"],
                name="operation_dead_letter",
            ),
        ),
        migrations.AddConstraint(
            model_name="operation",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("doubt", False),
                    ("state__in", ["pending", "sending", "in_doubt", "dismissed"]),
                    _connector="OR",
                ),
                name="doubt_is_never_forgotten",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(fields=["job", "state", "id"], name="item_by_state"),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("reserved", False), ("state", "pending")),
                fields=["job", "happened_at", "operation"],
                name="item_unreserved",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("due_at__isnull", False), ("state", "pending")),
                fields=["job", "target_id", "happened_at", "operation"],
                name="item_due",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("state", "pending"), ("tries__gt", 0)),
                fields=["job"],
                name="item_retrying",
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("state", "sending")), fields=["target_id"], name="item_sending"
            ),
        ),
        migrations.AddIndex(
            model_name="item",
            index=models.Index(
                condition=models.Q(("lane__isnull", False), ("reserved", True)),
                fields=["lane", "happened_at", "operation"],
                name="item_by_lane",
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(fields=("operation", "job"), name="operation_once_per_job"),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.UniqueConstraint(
                condition=models.Q(("operation__gt", 0), ("reserved", True)),
                fields=("operation",),
                name="operation_in_one_live_job",
            ),
        ),
        migrations.AddConstraint(
            model_name="item",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("lease_until__isnull", False), ("reserved", True), ("state", "sending")),
                    models.Q(("lease_until", None), ("state", "pending")),
                    models.Q(
                        models.Q(("state__in", ["pending", "sending"]), _negated=True),
                        ("lease_until", None),
                        ("reserved", False),
                    ),
                    _connector="OR",
                ),
                name="every_claim_expires",
            ),
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(fields=["operation"], name="attempt_by_operation"),
        ),
        migrations.AddConstraint(
            model_name="target",
            constraint=models.UniqueConstraint(
                fields=("application", "service_name", "kind"), name="target_per_service"
            ),
        ),
    ]
