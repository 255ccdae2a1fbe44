-- The next items of one job at one target, and whether an earlier one of the same user holds each back.
-- The column `lane` is Item.ordering_key.
SELECT id, EXISTS (
    SELECT FROM replay_item AS earlier
    WHERE earlier.reserved AND earlier.lane = item.lane
        AND (earlier.happened_at, earlier.operation_id) < (item.happened_at, item.operation_id)
        AND (earlier.job_id + 0 = item.job_id OR earlier.target_id + 0 = item.target_id)
    OFFSET 0
)
FROM replay_item AS item
WHERE job_id = %(job_id)s AND target_id = %(target_id)s AND state = 'pending' AND due_at IS NOT NULL
    -- Only a retry waits. An untried item is due in the future only after the clock was set back.
    AND (due_at <= %(now)s OR tries = 0)
    AND (tries > 0 OR NOT %(retries_only)s)
ORDER BY happened_at, operation_id
LIMIT %(limit)s
