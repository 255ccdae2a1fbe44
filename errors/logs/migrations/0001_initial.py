import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import errors.base.vault.fields

# Django cannot declare a partitioned table, so its own version is only the template for the columns.
PARTITION_THE_LOGS = """
ALTER TABLE fact_error_logs RENAME TO log_columns;
CREATE TABLE fact_error_logs (LIKE log_columns) PARTITION BY RANGE (received_at);
DROP TABLE log_columns;
ALTER TABLE fact_error_logs ADD PRIMARY KEY (id, received_at);
CREATE SEQUENCE fact_error_logs_id_seq OWNED BY fact_error_logs.id;
"""

# Room in each page lets the counters change without touching their indexes.
LEAVE_ROOM_FOR_UPDATES = """
ALTER TABLE log_group SET (fillfactor = 70);
ALTER TABLE log_series SET (fillfactor = 70);
"""

# Otherwise the few day rows that charts read lie scattered among the many minute rows.
PARTITION_BY_SPAN = """
ALTER TABLE {table} RENAME TO rollup_columns;
CREATE TABLE {table} (LIKE rollup_columns) PARTITION BY LIST (span_seconds);
DROP TABLE rollup_columns;
ALTER TABLE {table} ADD PRIMARY KEY (application_id, span_seconds, bucket, {key});
CREATE TABLE {table}_minutes PARTITION OF {table} FOR VALUES IN (60) WITH (fillfactor = 90);
CREATE TABLE {table}_hours PARTITION OF {table} FOR VALUES IN (3600) WITH (fillfactor = 85);
CREATE TABLE {table}_days PARTITION OF {table} FOR VALUES IN (86400) WITH (fillfactor = 85);
CREATE INDEX ON {table}_hours (series_id, bucket);
CREATE INDEX ON {table}_days (series_id, bucket);
"""


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="FeedEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("feed", models.TextField()),
                ("received_from", models.DateTimeField()),
                ("received_to", models.DateTimeField()),
                (
                    "log_ids",
                    django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), size=None),
                ),
            ],
            options={
                "db_table": "log_feed",
                "indexes": [models.Index(fields=["feed", "id"], name="feed_in_order")],
            },
        ),
        migrations.CreateModel(
            name="LogGroup",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("rule_version", models.SmallIntegerField()),
                ("service_name", models.TextField()),
                ("error_code", models.TextField()),
                ("exception_class", models.TextField()),
                ("route", models.TextField()),
                ("title", models.TextField()),
                ("logs", models.BigIntegerField()),
                ("first_seen", models.DateTimeField()),
                ("last_seen", models.DateTimeField()),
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
                "db_table": "log_group",
            },
        ),
        migrations.CreateModel(
            name="LogSeries",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("service_name", models.TextField()),
                ("error_code", models.TextField()),
                ("route", models.TextField()),
                ("environment", models.TextField()),
                ("release", models.TextField()),
                ("screen", models.TextField()),
                ("http_status", models.SmallIntegerField(null=True)),
                ("from_replay", models.BooleanField(db_default=False)),
                ("logs", models.BigIntegerField()),
                (
                    "application",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="access.application",
                    ),
                ),
                (
                    "group",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="series",
                        to="logs.loggroup",
                    ),
                ),
            ],
            options={
                "db_table": "log_series",
            },
        ),
        migrations.CreateModel(
            name="ErrorLog",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("received_at", models.DateTimeField()),
                ("timestamp", models.DateTimeField()),
                ("fingerprint", models.UUIDField()),
                ("http_status", models.SmallIntegerField(null=True)),
                (
                    "source",
                    models.TextField(
                        choices=[
                            ("http", "HTTP"),
                            ("kafka", "Kafka"),
                            ("sql", "SQL inbox"),
                            ("file", "File import"),
                            ("sentry", "Sentry SDK"),
                        ]
                    ),
                ),
                (
                    "no_replay",
                    models.TextField(
                        choices=[
                            ("policy", "Its code is never replayed."),
                            ("route", "Its route is on the list of routes never to replay."),
                            ("refused", "The service refused it with 401 or 403."),
                            ("no_payload", "The request body was not captured."),
                            ("no_endpoint", "The log names no endpoint."),
                            (
                                "altered",
                                "The body may not be what was sent: it came through a Sentry SDK or a masked export.",
                            ),
                            ("erased", "The user's data was erased."),
                        ]
                    ),
                ),
                ("bad_timestamp", models.TextField()),
                ("service_name", models.TextField()),
                ("error_code", models.TextField()),
                ("route", models.TextField()),
                ("correlation_id", models.TextField()),
                ("user_id", models.TextField()),
                ("method", models.TextField()),
                ("endpoint", models.TextField()),
                ("content_type", models.TextField()),
                ("idempotency_key", models.TextField()),
                ("exception_class", models.TextField()),
                ("environment", models.TextField()),
                ("release", models.TextField()),
                ("screen", models.TextField()),
                ("event_id", models.TextField()),
                ("trace_id", models.TextField()),
                ("replay_id", models.TextField()),
                ("message", models.TextField()),
                ("stack_trace", models.TextField()),
                ("headers", models.TextField()),
                ("extra", models.TextField()),
                ("payload", models.BinaryField(null=True)),
                ("original", errors.base.vault.fields.SealedField(null=True)),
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
                    "group",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="logs.loggroup",
                    ),
                ),
                (
                    "series",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="logs.logseries",
                    ),
                ),
            ],
            options={
                "db_table": "fact_error_logs",
            },
        ),
        migrations.CreateModel(
            name="RecoveryRollup",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "application",
                        "span_seconds",
                        "bucket",
                        "series",
                        "state",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("span_seconds", models.IntegerField()),
                ("bucket", models.DateTimeField()),
                ("logs", models.BigIntegerField()),
                ("operations", models.BigIntegerField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("unrecovered", "Unrecovered"),
                            ("in_doubt", "In doubt"),
                            ("recovered", "Recovered"),
                            ("dismissed", "Dismissed"),
                            ("not_replayable", "Not replayable"),
                        ]
                    ),
                ),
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
                        to="logs.logseries",
                    ),
                ),
            ],
            options={
                "db_table": "log_recovery_rollup",
            },
        ),
        migrations.CreateModel(
            name="Rollup",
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
                ("logs", models.BigIntegerField()),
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
                        to="logs.logseries",
                    ),
                ),
            ],
            options={
                "db_table": "log_rollup",
            },
        ),
        migrations.CreateModel(
            name="LogRecovery",
            fields=[
                (
                    "log",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="recovery",
                        serialize=False,
                        to="logs.errorlog",
                    ),
                ),
                ("operation_id", models.BigIntegerField(db_index=True)),
                ("received_at", models.DateTimeField()),
                ("timestamp", models.DateTimeField()),
                ("settled_at", models.DateTimeField(null=True)),
                ("is_first", models.BooleanField()),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("unrecovered", "Unrecovered"),
                            ("in_doubt", "In doubt"),
                            ("recovered", "Recovered"),
                            ("dismissed", "Dismissed"),
                            ("not_replayable", "Not replayable"),
                        ]
                    ),
                ),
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
                        to="logs.logseries",
                    ),
                ),
            ],
            options={
                "db_table": "log_recovery",
            },
        ),
        migrations.RunSQL(PARTITION_THE_LOGS, migrations.RunSQL.noop),
        migrations.RunSQL(
            PARTITION_BY_SPAN.format(table="log_rollup", key="series_id"), migrations.RunSQL.noop
        ),
        migrations.RunSQL(
            PARTITION_BY_SPAN.format(table="log_recovery_rollup", key="series_id, state"),
            migrations.RunSQL.noop,
        ),
        migrations.RunSQL(LEAVE_ROOM_FOR_UPDATES, migrations.RunSQL.noop),
        migrations.AddIndex(
            model_name="errorlog",
            index=models.Index(fields=["application", "timestamp", "id"], name="log_by_time"),
        ),
        migrations.AddIndex(
            model_name="errorlog",
            index=models.Index(fields=["series", "timestamp"], name="log_by_series"),
        ),
        migrations.AddIndex(
            model_name="errorlog",
            index=models.Index(fields=["correlation_id"], name="log_by_correlation"),
        ),
        migrations.AddIndex(
            model_name="errorlog",
            index=models.Index(fields=["user_id", "timestamp"], name="log_by_user"),
        ),
        migrations.AddIndex(
            model_name="logrecovery",
            index=models.Index(fields=["application", "state", "timestamp"], name="recovery_by_state"),
        ),
        migrations.AddIndex(
            model_name="logrecovery",
            index=models.Index(
                condition=models.Q(("is_first", True), ("state", "recovered")),
                fields=["application", "settled_at"],
                include=("series", "timestamp"),
                name="recovery_by_settling",
            ),
        ),
    ]
