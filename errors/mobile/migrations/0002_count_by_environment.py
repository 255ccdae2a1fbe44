from django.db import migrations

COUNT = """
INSERT INTO mobile_rollup (application_id, span_seconds, bucket, facet, value, cause, logs)
SELECT application_id, span, date_bin(span * interval '1 second', timestamp, 'epoch'), 'environment',
    environment, cause, count(*)
FROM mobile_log, unnest(ARRAY[60, 3600, 86400]) AS span
GROUP BY 1, 2, 3, 4, 5, 6
"""


class Migration(migrations.Migration):
    dependencies = [("mobile", "0001_initial")]

    operations = [migrations.RunSQL(COUNT, "DELETE FROM mobile_rollup WHERE facet = 'environment'")]
