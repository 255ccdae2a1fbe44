-- In one order, so that concurrent commits cannot deadlock.
INSERT INTO ingest_ignored_count AS known (application_id, day, source, service_name, reason, records, last_at)
SELECT application_id, (last_at AT TIME ZONE 'UTC')::date, source, service_name, reason, sum(records), max(last_at)
FROM json_to_recordset(%(rows)s::json) AS counted (
    application_id bigint, source text, service_name text, reason text, records bigint, last_at timestamptz
)
GROUP BY 1, 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
ON CONFLICT (application_id, day, source, service_name, reason) DO UPDATE SET
    records = known.records + excluded.records,
    last_at = greatest(known.last_at, excluded.last_at)
