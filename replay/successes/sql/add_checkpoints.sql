INSERT INTO replay_reporter AS known (
    application_id, reporter_key, service_name, environment, complete_until, heard_since, heard_at, closed
)
SELECT DISTINCT ON (application_id, reporter_key) application_id, reporter_key, service_name, environment,
    complete_until, heard_at, heard_at, closed
FROM json_populate_recordset(NULL::replay_reporter, %(rows)s)
ORDER BY application_id, reporter_key, closed DESC, complete_until DESC
ON CONFLICT (application_id, reporter_key) DO UPDATE SET
    complete_until = excluded.complete_until,
    heard_since = CASE WHEN excluded.heard_at - known.heard_at BETWEEN -%(max_gap)s AND %(max_gap)s
        THEN known.heard_since ELSE excluded.heard_at END,
    heard_at = excluded.heard_at,
    closed = excluded.closed
