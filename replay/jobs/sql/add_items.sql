WITH added AS (
    INSERT INTO replay_item (
        job_id, operation_id, happened_at, seen_attempts, tries, reserved, may_be_repeated, patched, state, reason
    )
    SELECT %(job_id)s, id, first_at, attempts, 0, false, false, false, 'pending', ''
    FROM replay_operation
    WHERE id = ANY (%(ids)s::bigint[])
    ORDER BY first_at, id
    ON CONFLICT (operation_id, job_id) DO NOTHING
    RETURNING 1
)
SELECT count(*) FROM added
