import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0004_person"),
        ("replay", "0012_plain_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="target",
            name="allowed_tasks",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=500),
                blank=True,
                default=list,
                help_text="A task is sent only if it and all its callbacks are listed. An asterisk matches anything.",
                size=200,
                verbose_name="allowed tasks",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="broker_address",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="target",
            name="result_timeout_seconds",
            field=models.FloatField(
                default=900,
                help_text="For its time in the queue, its run and its own retries. After that it is in doubt.",
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(604800),
                ],
                verbose_name="seconds to wait for a task's result",
            ),
        ),
        migrations.AlterField(
            model_name="attempt",
            name="outcome",
            field=models.TextField(
                choices=[
                    ("sending", "Sending"),
                    ("queued", "Waiting for the result"),
                    ("delivered", "Delivered"),
                    ("failed", "Failed again"),
                    ("retry", "Not applied"),
                    ("unauthorized", "Unauthorized"),
                    ("rejected", "Rejected"),
                    ("unknown", "Unknown"),
                    ("lost", "No result"),
                ],
                default="sending",
            ),
        ),
        migrations.AlterField(
            model_name="target",
            name="kind",
            field=models.CharField(
                choices=[("http", "HTTP"), ("kafka", "Kafka"), ("celery", "Celery")],
                default="http",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="TaskResult",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("operation_id", models.BigIntegerField()),
                ("salt", models.BigIntegerField()),
                ("attempt", models.IntegerField()),
                ("duration_ms", models.IntegerField()),
                (
                    "outcome",
                    models.TextField(
                        choices=[
                            ("succeeded", "Succeeded"),
                            ("failed", "Failed"),
                            ("in_doubt", "In Doubt"),
                            ("applied", "Applied"),
                            ("not_applied", "Not Applied"),
                        ]
                    ),
                ),
                ("question", models.TextField()),
                ("error_code", models.TextField()),
                ("exception_class", models.TextField()),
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
                "db_table": "replay_task_result",
            },
        ),
    ]
