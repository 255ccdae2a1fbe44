WITH moved AS (
    UPDATE log_recovery AS recovery SET state = moving.state, settled_at = moving.settled_at
    FROM json_to_recordset(%(states)s) AS moving (operation_id bigint, state text, settled_at timestamptz),
        LATERAL (
            SELECT log_id, state FROM log_recovery
            WHERE operation_id = moving.operation_id AND state <> moving.state OFFSET 0
        ) AS old
    WHERE recovery.log_id = old.log_id AND recovery.operation_id = ANY (%(operation_ids)s::bigint[])
    RETURNING application_id, series_id, timestamp, is_first, recovery.state, old.state AS old_state
), changes AS (
    SELECT application_id, series_id, timestamp, is_first, change.*
    FROM moved, LATERAL (VALUES (moved.state, 1), (old_state, -1)) AS change (state, sign)
)
