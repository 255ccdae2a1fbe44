import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="CauseTotal",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "application", "cause", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("logs", models.BigIntegerField()),
                (
                    "cause",
                    models.TextField(
                        choices=[
                            ("network", "Network"),
                            ("device", "Device"),
                            ("backend", "Backend"),
                            ("app", "App"),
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
            ],
            options={
                "db_table": "mobile_cause_total",
            },
        ),
        migrations.CreateModel(
            name="FacetRollup",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "application",
                        "span_seconds",
                        "bucket",
                        "facet",
                        "value",
                        "cause",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("span_seconds", models.IntegerField()),
                ("bucket", models.DateTimeField()),
                ("logs", models.BigIntegerField()),
                ("facet", models.TextField()),
                ("value", models.TextField()),
                (
                    "cause",
                    models.TextField(
                        choices=[
                            ("network", "Network"),
                            ("device", "Device"),
                            ("backend", "Backend"),
                            ("app", "App"),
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
            ],
            options={
                "db_table": "mobile_rollup",
            },
        ),
        migrations.CreateModel(
            name="FacetValue",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "application",
                        "day",
                        "facet",
                        "value",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("day", models.DateField()),
                ("facet", models.TextField()),
                ("value", models.TextField()),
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
                "db_table": "mobile_facet_value",
            },
        ),
        migrations.CreateModel(
            name="MobileLog",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("received_at", models.DateTimeField(db_index=True)),
                ("timestamp", models.DateTimeField()),
                ("bad_timestamp", models.TextField()),
                (
                    "cause",
                    models.TextField(
                        choices=[
                            ("network", "Network"),
                            ("device", "Device"),
                            ("backend", "Backend"),
                            ("app", "App"),
                        ]
                    ),
                ),
                ("server_failed", models.BooleanField(default=False)),
                ("counted", models.BooleanField(default=False)),
                (
                    "overflowed",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), default=list, size=None
                    ),
                ),
                ("correlation_id", models.TextField()),
                ("event_id", models.TextField()),
                ("name", models.TextField()),
                ("version", models.TextField()),
                ("build_number", models.TextField()),
                ("environment", models.TextField()),
                ("platform", models.TextField()),
                ("os_version", models.TextField()),
                ("device_model", models.TextField()),
                ("battery_level", models.FloatField(null=True)),
                ("is_charging", models.BooleanField(null=True)),
                ("storage_available_mb", models.FloatField(null=True)),
                ("connection_type", models.TextField()),
                ("cellular_generation", models.TextField()),
                ("signal_strength_dbm", models.FloatField(null=True)),
                ("is_internet_reachable", models.BooleanField(null=True)),
                ("component", models.TextField()),
                ("action", models.TextField()),
                ("local_error_code", models.TextField()),
                ("system_message", models.TextField()),
                ("screen", models.TextField()),
                ("http_status", models.SmallIntegerField(null=True)),
                ("error_code", models.TextField()),
                ("extra", models.TextField()),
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
                "db_table": "mobile_log",
                "indexes": [
                    models.Index(fields=["application", "timestamp", "id"], name="mobile_by_time"),
                    models.Index(fields=["correlation_id"], name="mobile_by_correlation"),
                    models.Index(
                        condition=models.Q(("counted", False)),
                        fields=["received_at"],
                        name="mobile_uncounted",
                    ),
                ],
            },
        ),
    ]
