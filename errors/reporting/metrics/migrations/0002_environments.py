import re
from typing import Any

import django.contrib.postgres.fields
from django.db import migrations, models


def split_codes(apps: Any, schema_editor: Any) -> None:
    """A line such as "401, 902" was kept as one code."""
    for metric in apps.get_model("insights", "Metric").objects.all():
        parts = [part.strip() for entry in metric.codes for part in entry.split(",")]
        spelled = (re.sub(r"(?i)^(?:ERR[-_ ]?)?([0-9]{3})$", r"ERR-\1", part) for part in parts if part)
        metric.codes = list(dict.fromkeys(spelled))
        metric.save(update_fields=["codes"])


class Migration(migrations.Migration):
    dependencies = [
        ("insights", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="attemptseries",
            name="environment",
            field=models.TextField(db_default="", default=""),
        ),
        migrations.AlterField(
            model_name="metric",
            name="codes",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(max_length=100),
                blank=True,
                default=list,
                help_text="Separated by commas or lines, here and below.",
                size=200,
                verbose_name="more codes",
            ),
        ),
        migrations.AlterField(
            model_name="metric",
            name="kind",
            field=models.CharField(
                choices=[
                    ("success_rate", "Share of attempts that succeeded"),
                    ("failure_rate", "Share of attempts that failed"),
                    ("count", "Number of failures"),
                    ("cost", "Cost of lost operations"),
                    ("recovery_delay", "Time from failure to recovery"),
                    ("resolution_delay", "Time to resolve a group"),
                ],
                max_length=20,
                verbose_name="kind",
            ),
        ),
        migrations.RunPython(split_codes, migrations.RunPython.noop),
    ]
