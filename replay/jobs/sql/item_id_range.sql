-- Reads both ends of each state in item_by_state. With `=`, the planner might walk the whole primary key instead.
SELECT min(id), max(id)
FROM unnest(%(states)s::text[]) AS wanted, LATERAL (
    (SELECT id, job_id FROM replay_item WHERE (job_id, state) >= (%(job_id)s, wanted) ORDER BY job_id, state, id LIMIT 1)
    UNION ALL
    (SELECT id, job_id FROM replay_item WHERE (job_id, state) <= (%(job_id)s, wanted)
        ORDER BY job_id DESC, state DESC, id DESC LIMIT 1)
) AS ends
WHERE job_id = %(job_id)s
