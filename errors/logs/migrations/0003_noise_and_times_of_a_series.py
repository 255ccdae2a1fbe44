from django.db import migrations, models
from django.db.models.functions import Now

# The roll-ups know a series' times to the minute, and its group's times bound them.
FILL = """
UPDATE log_series AS series SET
    is_noise = coalesce(series.http_status BETWEEN 400 AND 499, false)
        AND series.error_code = '' AND log_group.exception_class = '',
    first_seen = greatest(log_group.first_seen, minutes.first),
    last_seen = least(log_group.last_seen, minutes.last + interval '59.999 seconds')
FROM log_series AS own
JOIN log_group ON log_group.id = own.group_id
LEFT JOIN (
    SELECT series_id, min(bucket) AS first, max(bucket) AS last FROM log_rollup WHERE span_seconds = 60 GROUP BY 1
) AS minutes ON minutes.series_id = own.id
WHERE series.id = own.id
"""


class Migration(migrations.Migration):
    dependencies = [("logs", "0002_work_of_a_log")]

    operations = [
        migrations.AddField("logseries", "is_noise", models.BooleanField(db_default=False)),
        migrations.AddField("logseries", "first_seen", models.DateTimeField(db_default=Now())),
        migrations.AddField("logseries", "last_seen", models.DateTimeField(db_default=Now())),
        migrations.RunSQL(FILL, migrations.RunSQL.noop),
    ]
