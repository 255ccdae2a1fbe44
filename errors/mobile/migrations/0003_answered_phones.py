from django.db import migrations

# The roll-ups move with the logs. The totals behind Prometheus's counter may not fall, so they stay.
BLAME_THE_BACKEND = """
UPDATE mobile_log AS phone SET server_failed = true
WHERE NOT server_failed AND correlation_id ~ '^[0-9A-F]{8}(-?[0-9A-F]{4}){3}-?[0-9A-F]{12}$' AND EXISTS (
    SELECT FROM fact_error_logs
    WHERE application_id = phone.application_id AND correlation_id = lower(phone.correlation_id)
);

WITH wrong AS (
    SELECT * FROM mobile_log
    WHERE cause <> 'backend' AND (http_status >= 500 OR error_code <> '' OR (cause = 'app' AND server_failed))
), corrected AS (
    UPDATE mobile_log SET cause = 'backend' WHERE id IN (SELECT id FROM wrong)
)
INSERT INTO mobile_rollup AS rollup (application_id, span_seconds, bucket, facet, value, cause, logs)
SELECT application_id, span, to_timestamp(floor(extract(epoch FROM timestamp) / span) * span), facet.name,
    CASE WHEN facet.name = ANY (overflowed) THEN '(other)' ELSE facet.value END,
    change.cause, sum(change.logs)
FROM wrong, unnest(ARRAY[60, 3600, 86400]) AS span,
    LATERAL (
        VALUES ('version', version), ('device_model', device_model), ('connection_type', connection_type),
            ('screen', screen), ('platform', platform), ('environment', environment)
    ) AS facet (name, value),
    LATERAL (VALUES (wrong.cause, -1), ('backend', 1)) AS change (cause, logs)
GROUP BY 1, 2, 3, 4, 5, 6
ON CONFLICT (application_id, span_seconds, bucket, facet, value, cause) DO UPDATE SET
    logs = rollup.logs + excluded.logs;
"""


class Migration(migrations.Migration):
    dependencies = [("mobile", "0002_count_by_environment"), ("logs", "0001_initial")]

    operations = [migrations.RunSQL(BLAME_THE_BACKEND, migrations.RunSQL.noop)]
