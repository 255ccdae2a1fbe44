-- Ends a statement that defines `changes`.
INSERT INTO log_recovery_rollup AS rollup (application_id, span_seconds, bucket, series_id, state, logs, operations)
SELECT application_id, span, date_bin(span * interval '1 second', minute, 'epoch'), series_id, state,
    sum(logs), sum(operations)
FROM (
    SELECT application_id, date_bin('1 minute', timestamp, 'epoch') AS minute, series_id, state,
        sum(sign) AS logs, sum(sign * is_first::integer) AS operations
    FROM changes GROUP BY 1, 2, 3, 4
) AS counted, unnest(%(spans)s::integer[]) AS span
GROUP BY 1, 2, 3, 4, 5
ORDER BY 1, 2, 3, 4, 5
ON CONFLICT (application_id, span_seconds, bucket, series_id, state) DO UPDATE SET
    logs = rollup.logs + excluded.logs,
    operations = rollup.operations + excluded.operations
