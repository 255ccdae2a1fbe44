-- One statement, so that every check sees the same moment. It covers what jobs have touched lately.
WITH jobs AS MATERIALIZED (
    SELECT id, counts FROM replay_job
    WHERE application_id = %(application_id)s AND started_at IS NOT NULL
        AND (finished_at IS NULL OR finished_at > %(since)s OR moved_at > %(since)s)
), items AS MATERIALIZED (
    SELECT job_id, operation_id, state, lease_until FROM replay_item WHERE job_id IN (SELECT id FROM jobs)
), attempts AS MATERIALIZED (
    SELECT operation_id, round, revision, outcome, deduplicated FROM replay_attempt
    WHERE operation_id IN (SELECT operation_id FROM items)
), found ("check", id) AS (
    SELECT 'missing_attempt', operation.id
    FROM replay_operation AS operation
    LEFT JOIN (SELECT operation_id, count(*) AS made FROM attempts GROUP BY 1) AS counted
        ON counted.operation_id = operation.id
    WHERE operation.id IN (SELECT operation_id FROM items) AND operation.attempts <> coalesce(made, 0)
    UNION
    SELECT 'wrong_counts', job_id
    FROM (SELECT id AS job_id, key AS state, value::bigint AS said FROM jobs, jsonb_each_text(counts)) AS claimed
    LEFT JOIN (SELECT job_id, state, count(*) AS actual FROM items GROUP BY 1, 2) AS counted USING (job_id, state)
    WHERE said <> coalesce(actual, 0)
    UNION
    SELECT 'overdue', operation_id FROM items WHERE lease_until < %(overdue_before)s
    UNION
    SELECT 'unreserved', id FROM replay_operation AS operation
    WHERE application_id = %(application_id)s AND state IN ('pending', 'sending')
        AND NOT EXISTS (SELECT FROM replay_item WHERE operation_id = operation.id AND reserved)
    UNION
    SELECT 'delivered_twice', operation_id FROM attempts WHERE outcome = 'delivered'
    GROUP BY operation_id, round
    HAVING count(*) > 1 AND NOT (bool_and(deduplicated) AND min(revision) = max(revision))
)
SELECT "check", count(*), (array_agg(id ORDER BY id))[1:5] FROM found GROUP BY 1 ORDER BY 1
