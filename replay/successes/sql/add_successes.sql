-- In key order, so that two commits with the same records cannot deadlock.
WITH added AS (
    INSERT INTO replay_success (application_id, received_at, started_at, request_key, path_key, user_key, host)
    SELECT application_id, %(received_at)s, started_at, request_key, path_key, user_key, host
    FROM json_populate_recordset(NULL::replay_success, %(rows)s)
    ORDER BY request_key, started_at
    ON CONFLICT DO NOTHING
    RETURNING application_id, request_key, path_key, started_at
), queued AS (
    INSERT INTO replay_unmatched_successes (application_id, keys)
    SELECT application_id, array_agg(key)
    FROM (
        SELECT application_id, key, row_number() OVER () / 1000 AS part
        FROM added, unnest(ARRAY[request_key, path_key]) AS key WHERE key IS NOT NULL
    ) AS numbered
    GROUP BY application_id, part
)
SELECT request_key, started_at FROM added
