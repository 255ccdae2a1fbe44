-- Follows a WITH clause that defines the rows `new`, and the stored rows `old` that they replace.
saved AS (
    INSERT INTO log_recovery (
        log_id, application_id, series_id, operation_id, received_at, timestamp, settled_at, is_first, state
    )
    SELECT log_id, application_id, series_id, operation_id, received_at, timestamp, settled_at, is_first, state
    FROM new
    ON CONFLICT (log_id) DO UPDATE SET
        operation_id = excluded.operation_id,
        is_first = excluded.is_first,
        state = excluded.state,
        settled_at = excluded.settled_at
), changes AS (
    SELECT application_id, series_id, timestamp, is_first, state, 1 AS sign FROM new
    UNION ALL
    SELECT application_id, series_id, timestamp, is_first, state, -1 FROM old
)
INSERT INTO log_recovery_rollup AS rollup (application_id, span_seconds, bucket, series_id, state, logs, operations)
SELECT application_id, span, date_bin(span * interval '1 second', minute, 'epoch'), series_id, state,
    sum(logs), sum(operations)
FROM (
    SELECT application_id, date_bin('1 minute', timestamp, 'epoch') AS minute, series_id, state,
        sum(sign) AS logs, sum(sign * is_first::integer) AS operations
    FROM changes GROUP BY 1, 2, 3, 4
) AS counted, unnest(ARRAY{spans}) AS span
GROUP BY 1, 2, 3, 4, 5
ORDER BY 1, 2, 3, 4, 5
ON CONFLICT (application_id, span_seconds, bucket, series_id, state) DO UPDATE SET
    logs = rollup.logs + excluded.logs,
    operations = rollup.operations + excluded.operations
