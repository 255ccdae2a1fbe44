import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0002_tenant_headers"),
    ]

    operations = [
        migrations.CreateModel(
            name="FeedReader",
            fields=[
                ("feed", models.TextField(primary_key=True, serialize=False)),
                ("claimed_at", models.DateTimeField(null=True)),
                ("claimed_logs", models.IntegerField(default=0)),
                ("first_log_id", models.BigIntegerField(null=True)),
                ("max_logs", models.IntegerField(null=True)),
            ],
            options={
                "db_table": "feed_reader",
            },
        ),
        migrations.CreateModel(
            name="SetAsideLog",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("feed", models.TextField()),
                ("log_id", models.BigIntegerField()),
                ("received_at", models.DateTimeField()),
                ("cause", models.TextField()),
                ("failures", models.IntegerField()),
                ("failed_at", models.DateTimeField()),
                ("retry_at", models.DateTimeField(null=True)),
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
                "db_table": "set_aside_log",
                "indexes": [
                    models.Index(fields=["application", "id"], name="set_aside_newest"),
                    models.Index(fields=["retry_at"], name="set_aside_due"),
                ],
                "constraints": [models.UniqueConstraint(fields=("feed", "log_id"), name="set_aside_once")],
            },
        ),
    ]
