import django.contrib.postgres.indexes
import django.db.models.deletion
from django.db import migrations, models

import errors.base.vault.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Receipt",
            fields=[
                ("key", models.UUIDField(primary_key=True, serialize=False)),
                ("received_at", models.DateTimeField()),
            ],
            options={
                "indexes": [
                    django.contrib.postgres.indexes.BrinIndex(
                        autosummarize=True, fields=["received_at"], name="receipt_by_time"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="QuarantinedRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("received_at", models.DateTimeField()),
                ("kind", models.TextField()),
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
                ("reason", models.TextField()),
                ("size", models.IntegerField()),
                ("digest", models.UUIDField(unique=True)),
                ("content", errors.base.vault.fields.SealedField()),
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
                "indexes": [models.Index(fields=["application", "id"], name="quarantine_newest")],
            },
        ),
    ]
