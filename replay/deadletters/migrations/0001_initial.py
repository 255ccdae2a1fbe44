import django.contrib.postgres.fields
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
            name="DeadLetterSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("service_name", models.CharField(max_length=200)),
                (
                    "topics",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(max_length=249), size=None
                    ),
                ),
                ("origin_topic", models.CharField(blank=True, max_length=249)),
                ("group_id", models.CharField(max_length=249)),
                ("sealed_connection", errors.base.vault.fields.SealedField()),
                ("enabled", models.BooleanField(default=True)),
                ("redrive", models.BooleanField(default=False)),
                ("checked_at", models.DateTimeField(null=True)),
                ("last_record_at", models.DateTimeField(null=True)),
                ("last_error", models.TextField(blank=True)),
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
                "db_table": "dead_letter_source",
                "constraints": [
                    models.UniqueConstraint(
                        fields=("application", "service_name"), name="one_source_per_service"
                    )
                ],
            },
        ),
    ]
