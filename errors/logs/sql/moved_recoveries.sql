-- No join, which stale statistics could make quadratic.
WITH old AS (
    SELECT recovery.*, moving.state AS new_state, moving.settled_at AS new_settled_at
    FROM json_to_recordset(%(states)s) AS moving (operation_id bigint, state text, settled_at timestamptz),
        LATERAL (SELECT * FROM log_recovery WHERE operation_id = moving.operation_id OFFSET 0) AS recovery
    WHERE recovery.state <> moving.state
), new AS (
    SELECT log_id, application_id, series_id, operation_id, received_at, timestamp, is_first,
        new_settled_at AS settled_at, new_state AS state
    FROM old
),
