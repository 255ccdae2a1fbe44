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
            name="Erasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("user_id", errors.base.vault.fields.SealedField(null=True)),
                ("digest", models.UUIDField(db_index=True)),
                ("requested_by", models.TextField()),
                ("requested_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("logs", "Blanking logs"),
                            ("groups", "Cleaning groups"),
                            ("quarantine", "Searching quarantine"),
                            ("audit", "Searching the audit log"),
                            ("rest", "Finishing"),
                            ("done", "Done"),
                        ],
                        default="logs",
                        max_length=20,
                    ),
                ),
                ("after_id", models.BigIntegerField(default=0)),
                (
                    "group_ids",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("logs", models.BigIntegerField(default=0)),
                ("rows_done", models.BigIntegerField(default=0)),
                ("rows_expected", models.BigIntegerField()),
                (
                    "application",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="access.application"
                    ),
                ),
            ],
        ),
    ]
