INSERT INTO log_recovery
SELECT * FROM json_populate_recordset(NULL::log_recovery, %(rows)s)
ON CONFLICT (log_id) DO UPDATE SET
    operation_id = excluded.operation_id,
    is_first = excluded.is_first,
    state = excluded.state,
    settled_at = excluded.settled_at;

INSERT INTO log_recovery_rollup AS rollup (application_id, span_seconds, bucket, series_id, state, logs, operations)
SELECT (change ->> 0)::bigint, span, to_timestamp((change ->> 2)::bigint * 60 / span * span),
    (change ->> 1)::bigint, change ->> 3, sum((change ->> 4)::bigint), sum((change ->> 5)::bigint)
FROM jsonb_array_elements(%(changes)s) AS change, unnest(%(spans)s::integer[]) AS span
GROUP BY 1, 2, 3, 4, 5
ORDER BY 1, 2, 3, 4, 5
ON CONFLICT (application_id, span_seconds, bucket, series_id, state) DO UPDATE SET
    logs = rollup.logs + excluded.logs,
    operations = rollup.operations + excluded.operations;
