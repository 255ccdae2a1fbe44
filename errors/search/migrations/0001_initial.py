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
            name="Remainder",
            fields=[
                (
                    "application",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="access.application",
                    ),
                ),
                ("positions", models.BinaryField()),
            ],
            options={
                "db_table": "search_remainder",
            },
        ),
        migrations.CreateModel(
            name="Segment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("oldest", models.DateTimeField()),
                ("newest", models.DateTimeField()),
                ("last_received_at", models.DateTimeField()),
                ("pages", models.IntegerField()),
                (
                    "lanes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(), size=None
                    ),
                ),
                ("positions", models.BinaryField()),
                ("bits", models.BinaryField()),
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
                "db_table": "search_segment",
                "indexes": [
                    models.Index(fields=["application", "newest", "id"], name="segment_by_time"),
                    models.Index(fields=["last_received_at"], name="segment_by_receipt"),
                ],
            },
        ),
        migrations.RunSQL(
            "ALTER TABLE search_segment ALTER bits SET STORAGE EXTERNAL, ALTER positions SET STORAGE EXTERNAL",
            migrations.RunSQL.noop,
        ),
    ]
