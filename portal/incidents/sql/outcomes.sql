-- Counts operations by series and outcome. Every row also has the two counts of users, so that each operation is read once.
WITH operation AS MATERIALIZED ({operations}), users AS (
    SELECT count(*) AS affected, count(*) FILTER (WHERE has_lost_work) AS with_lost_work
    FROM (SELECT bool_or(outcome = ANY (%s)) AS has_lost_work FROM operation WHERE user_id <> '' GROUP BY user_id) AS each
)
SELECT * FROM (SELECT series, outcome, count(*), max(recovered_at) FROM operation GROUP BY 1, 2) AS counted, users
