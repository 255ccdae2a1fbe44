WITH added AS (
    INSERT INTO replay_item (
        job_id, operation_id, happened_at, seen_attempts, tries, reserved, may_be_repeated, state, reason
    )
    SELECT %(job_id)s, id, made_at, attempts, 0, false, false, 'pending', ''
    FROM replay_operation,
        -- As Operation.made_at.
        LATERAL (SELECT CASE WHEN method IN ('PUT', 'PATCH', 'DELETE') AND NOT has_key THEN last_at ELSE first_at END)
            AS made (made_at)
    WHERE id = ANY (%(ids)s::bigint[])
    ORDER BY made_at, id
    ON CONFLICT (operation_id, job_id) DO NOTHING
    RETURNING 1
)
SELECT count(*) FROM added
