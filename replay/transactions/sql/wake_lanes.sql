-- Only the earliest reserved item of a lane, in the job or at the target, can have become free.
UPDATE replay_item SET due_at = %(now)s
WHERE due_at IS NULL AND id = ANY (ARRAY(
    SELECT next.id
    FROM json_to_recordset(%(ended)s) AS ended (lane bigint, job_id bigint, target_id bigint),
    LATERAL (
        (SELECT id FROM replay_item WHERE reserved AND lane = ended.lane AND job_id + 0 = ended.job_id
            ORDER BY happened_at, operation_id LIMIT 1)
        UNION ALL
        (SELECT id FROM replay_item WHERE reserved AND lane = ended.lane AND target_id + 0 = ended.target_id
            ORDER BY happened_at, operation_id LIMIT 1)
    ) AS next
))
