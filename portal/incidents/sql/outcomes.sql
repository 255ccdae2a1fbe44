-- Counts operations by their first log's series and by outcome. Every row also has the two counts of users, so
-- that each operation is read once. OFFSET 0 keeps the planner on the index: a join would read every operation.
WITH chosen AS (
    SELECT operation_id, count(*) AS logs, min(series_id) FILTER (WHERE is_first) AS series_id
    FROM ({recoveries}) AS recovery GROUP BY 1 ORDER BY 1
), operation AS MATERIALIZED (
    SELECT logs, user_id, outcome, recovered_at,
        coalesce(series_id, (SELECT series_id FROM log_recovery WHERE operation_id = id AND is_first LIMIT 1)) AS series_id
    FROM chosen, LATERAL (SELECT * FROM ({operations}) AS any_operation WHERE id = operation_id OFFSET 0) AS own
), users AS (
    SELECT count(*) AS affected, count(*) FILTER (WHERE has_lost_work) AS with_lost_work
    FROM (SELECT bool_or(outcome = ANY (%s)) AS has_lost_work FROM operation WHERE user_id <> '' GROUP BY user_id) AS each
)
SELECT * FROM (
    SELECT series_id, outcome, count(*), sum(logs)::bigint, max(recovered_at) FROM operation GROUP BY 1, 2
) AS counted, users
