import django.contrib.postgres.fields
from django.db import migrations, models

REMEMBER_ERASED = """
INSERT INTO ingest_erased_id (digest, erased_at)
SELECT digest, max(requested_at) FROM privacy_erasure WHERE digest IS NOT NULL GROUP BY digest
ON CONFLICT DO NOTHING
"""
# With no step done, it takes each of them. What it has already erased stays erased.
RESTART_UNFINISHED = "UPDATE privacy_erasure SET stage = 'logs', after_id = 0 WHERE finished_at IS NULL"


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0004_erased_ids"),
        ("privacy", "0002_stage_for_imports"),
    ]

    operations = [
        migrations.AddField(
            model_name="erasure",
            name="steps_done",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AlterField(
            model_name="erasure",
            name="digest",
            field=models.UUIDField(db_index=True, null=True),
        ),
        migrations.RunSQL([REMEMBER_ERASED, RESTART_UNFINISHED], migrations.RunSQL.noop),
    ]
