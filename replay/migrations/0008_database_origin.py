import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0002_tenant_headers"),
        ("replay", "0007_environments_from_logs"),
    ]

    operations = [
        migrations.CreateModel(
            name="DatabaseOrigin",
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
                ("origin", models.TextField()),
            ],
            options={
                "db_table": "replay_database_origin",
            },
        ),
    ]
