-- Makes due the items that the ended ones held back. Of those with one ordering key (the column `lane`), only
-- the earliest in the job or at the target can be free. `+ 0` keeps the planner on the index item_by_lane.
UPDATE replay_item SET due_at = %(now)s
WHERE due_at IS NULL AND id = ANY (ARRAY(
    SELECT next.id
    FROM json_to_recordset(%(ended)s) AS ended (ordering_key bigint, job_id bigint, target_id bigint),
    LATERAL (
        (SELECT id FROM replay_item WHERE reserved AND lane = ended.ordering_key AND job_id + 0 = ended.job_id
            ORDER BY happened_at, operation_id LIMIT 1)
        UNION ALL
        (SELECT id FROM replay_item WHERE reserved AND lane = ended.ordering_key AND target_id + 0 = ended.target_id
            ORDER BY happened_at, operation_id LIMIT 1)
    ) AS next
))
