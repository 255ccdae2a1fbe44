WITH new AS (
    SELECT * FROM json_populate_recordset(NULL::log_recovery, %(rows)s)
), saved AS (
    INSERT INTO log_recovery SELECT * FROM new
    ON CONFLICT (log_id) DO UPDATE SET
        operation_id = excluded.operation_id,
        is_first = excluded.is_first,
        state = excluded.state,
        settled_at = excluded.settled_at
), changes AS (
    SELECT application_id, series_id, timestamp, is_first, state, 1 AS sign FROM new
    UNION ALL
    SELECT application_id, series_id, timestamp, is_first, state, -1
    FROM log_recovery WHERE log_id = ANY (%(replaced)s::bigint[])
)
