import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0002_tenant_headers"),
        ("ingest", "0003_work_of_a_log"),
    ]

    operations = [
        migrations.RunSQL(
            "ALTER TYPE incoming_log ADD ATTRIBUTE user_segment smallint",
            "ALTER TYPE incoming_log DROP ATTRIBUTE user_segment",
        ),
        migrations.CreateModel(
            name="ErasedId",
            fields=[
                ("digest", models.UUIDField(primary_key=True, serialize=False)),
                ("erased_at", models.DateTimeField(db_index=True)),
            ],
            options={
                "db_table": "ingest_erased_id",
            },
        ),
        migrations.CreateModel(
            name="UserRoute",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("service_name", models.TextField()),
                ("route", models.TextField()),
                ("segment", models.SmallIntegerField()),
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
                "db_table": "ingest_user_route",
            },
        ),
    ]
