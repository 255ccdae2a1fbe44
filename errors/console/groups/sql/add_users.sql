INSERT INTO group_user AS known (application_id, group_id, user_id, received_on, logs, environments)
SELECT application_id, %(head)s, user_id, max(received_on), %(sign)s * sum(logs) FILTER (WHERE coalesce(place, 1) = 1),
    array_remove(array_agg(DISTINCT environment), NULL)
FROM group_user LEFT JOIN unnest(environments) WITH ORDINALITY AS seen (environment, place) ON true
WHERE group_id = ANY (%(members)s::bigint[])
GROUP BY application_id, user_id
ON CONFLICT (group_id, user_id) DO UPDATE SET
    logs = known.logs + excluded.logs,
    environments = ARRAY(SELECT DISTINCT unnest(known.environments || excluded.environments)),
    received_on = greatest(known.received_on, excluded.received_on);
