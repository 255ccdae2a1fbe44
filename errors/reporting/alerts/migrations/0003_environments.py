import django.contrib.postgres.fields
import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

# A threshold keeps the unit that it was being read in. A count was per 1,000 once it had attempts.
FILL = """
UPDATE alerts_alert SET
    priority = CASE kind WHEN 'new_group' THEN 'stormy' ELSE 'recurring' END,
    group_id = key::bigint
WHERE kind IN ('new_group', 'regression', 'spike');

UPDATE alerts_threshold AS threshold SET unit = CASE
    WHEN kind IN ('success_rate', 'failure_rate') THEN 'percent'
    WHEN kind = 'cost' AND cost_per_operation IS NULL THEN 'operations'
    WHEN kind = 'cost' THEN 'money'
    WHEN kind <> 'count' THEN 'seconds'
    WHEN EXISTS (
        SELECT FROM attempt_series
        WHERE application_id = metric.application_id AND (services = '{}' OR service_name = ANY (services))
    ) THEN 'per_1000_attempts'
    ELSE 'failures'
END
FROM insights_metric AS metric WHERE metric.id = threshold.metric_id;

SET CONSTRAINTS ALL IMMEDIATE
"""


class Migration(migrations.Migration):
    dependencies = [
        ("access", "0004_person"),
        ("alerts", "0002_delivery_priority"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="delivery",
            name="delivery_due",
        ),
        migrations.AddField(
            model_name="alert",
            name="began_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="environment",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="alert",
            name="group_id",
            field=models.BigIntegerField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="alert",
            name="priority",
            field=models.CharField(
                choices=[
                    ("urgent", "Urgent"),
                    ("recurring", "Recurring"),
                    ("lost_work", "Lost Work"),
                    ("stormy", "Bulk"),
                    ("test", "Test"),
                    ("event", "Event"),
                ],
                default="urgent",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="channel",
            name="environments",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=100),
                blank=True,
                default=list,
                help_text="With none, it hears production but not staging, test and the like. * is every one.",
                size=100,
                verbose_name="environments",
            ),
        ),
        migrations.AddField(
            model_name="channel",
            name="events",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    choices=[
                        ("operation.recovered", "An operation is recovered (with its user's id)"),
                        ("job.finished", "A replay job has finished"),
                        ("group.resolved", "A group is resolved"),
                    ],
                    max_length=30,
                ),
                blank=True,
                default=list,
                size=50,
            ),
        ),
        migrations.AddField(
            model_name="notice",
            name="delivery",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="alerts.delivery",
            ),
        ),
        migrations.AddField(
            model_name="threshold",
            name="environment",
            field=models.CharField(
                blank=True,
                help_text="If empty, production where there is one. * is all of them together.",
                max_length=100,
                verbose_name="environment",
            ),
        ),
        migrations.AddField(
            model_name="threshold",
            name="unit",
            field=models.CharField(
                blank=True,
                choices=[
                    ("percent", "per cent"),
                    ("per_1000_attempts", "per 1,000 attempts"),
                    ("failures", "failures"),
                    ("operations", "operations"),
                    ("money", "money"),
                    ("seconds", "seconds"),
                ],
                help_text="By default, the one that the metric shows now. The threshold keeps it.",
                max_length=20,
                verbose_name="unit",
            ),
        ),
        migrations.AlterField(
            model_name="delivery",
            name="priority",
            field=models.CharField(
                choices=[
                    ("urgent", "Urgent"),
                    ("recurring", "Recurring"),
                    ("lost_work", "Lost Work"),
                    ("stormy", "Bulk"),
                    ("test", "Test"),
                    ("event", "Event"),
                ],
                db_column="lane",
                max_length=10,
            ),
        ),
        migrations.AlterField(
            model_name="threshold",
            name="value",
            field=models.FloatField(
                validators=[
                    django.core.validators.MinValueValidator(0),
                    django.core.validators.MaxValueValidator(1000000000000000.0),
                ],
                verbose_name="threshold",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "pending")), fields=["priority", "due_at"], name="delivery_due"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "pending")),
                fields=["channel", "attempts", "id"],
                name="delivery_in_order",
            ),
        ),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
    ]
