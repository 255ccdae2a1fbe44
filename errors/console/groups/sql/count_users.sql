-- xmax is 0 on a row that was inserted rather than updated.
WITH saved AS (
    INSERT INTO group_user AS known (application_id, group_id, user_id, received_on, logs, environments)
    SELECT (log ->> 0)::bigint, (log ->> 1)::bigint, log ->> 2, max((log ->> 3)::date), count(*),
        array_agg(DISTINCT log ->> 4)
    FROM jsonb_array_elements(%(logs)s) AS log
    GROUP BY 1, 2, 3
    ON CONFLICT (group_id, user_id) DO UPDATE SET
        logs = known.logs + excluded.logs,
        environments = ARRAY(SELECT DISTINCT unnest(known.environments || excluded.environments)),
        received_on = greatest(known.received_on, excluded.received_on)
    RETURNING group_id, xmax = 0 AS is_new
)
UPDATE group_triage SET users = users + new.count
FROM (SELECT group_id, count(*) FROM saved WHERE is_new GROUP BY group_id) AS new
WHERE group_triage.group_id = new.group_id;
