import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("insights", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="MetricSample",
            fields=[
                (
                    "metric",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="insights.metric",
                    ),
                ),
                ("taken_at", models.DateTimeField()),
                ("value", models.FloatField()),
                ("unit", models.TextField()),
            ],
            options={
                "db_table": "metric_sample",
            },
        ),
        migrations.CreateModel(
            name="ExportedSeries",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("family", models.TextField()),
                ("name", models.TextField()),
                ("endpoint", models.TextField()),
                ("carried", models.BigIntegerField(default=0)),
                ("exported", models.BigIntegerField(default=0)),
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
                "db_table": "exported_series",
                "indexes": [models.Index(fields=["application", "family"], name="exported_by_family")],
            },
        ),
    ]
