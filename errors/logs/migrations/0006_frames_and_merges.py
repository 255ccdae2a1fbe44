from typing import Any

from django.db import migrations, models

FILL = """
UPDATE log_series SET origin_id = group_id, exception_class = coalesce(
    (SELECT exception_class FROM log_group WHERE log_group.id = group_id), ''
)
"""


def group_key(related_name: str, **options: Any) -> Any:
    return models.ForeignKey(
        "logs.loggroup", models.DO_NOTHING, related_name=related_name, db_constraint=False, **options
    )


class Migration(migrations.Migration):
    dependencies = [("logs", "0005_client_errors")]

    operations = [
        migrations.AddField("loggroup", "frame", models.TextField(db_default="")),
        migrations.AddField("loggroup", "merged_into", group_key("members", null=True, db_index=False)),
        migrations.AddIndex(
            "loggroup",
            models.Index(
                fields=["merged_into"], condition=models.Q(merged_into__isnull=False), name="merged_groups"
            ),
        ),
        migrations.AddField("logseries", "exception_class", models.TextField(db_default="")),
        migrations.AddField("logseries", "origin", group_key("own_series", null=True)),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
        migrations.AlterField("logseries", "origin", group_key("own_series")),
    ]
