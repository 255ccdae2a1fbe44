-- Of these operations, those that a review may change. It finds more than later_news.sql and chained_failures.sql,
-- which decide, and only has to be quick about the many of which nothing else is known.
-- OFFSET 0 keeps the planner on the indexes, and IS TRUE on a hash, however stale its statistics are.
WITH own AS MATERIALIZED (
    SELECT id, log_id, request_key, path_key, withheld, outer_id FROM replay_operation WHERE id = ANY (%(ids)s::bigint[])
), own_logs AS MATERIALIZED (
    SELECT id, correlation_id COLLATE "C", coalesce(started_at, timestamp) AS started_at
    FROM fact_error_logs
    WHERE id = ANY (ARRAY(SELECT log_id FROM own)) AND received_at BETWEEN %(since)s AND %(until)s AND correlation_id <> ''
), near AS (
    SELECT min(started_at) - %(slack)s AS begins FROM own_logs
), last_day AS (
    -- Each partition costs two look-ups a log, so find the last that has any log from their time.
    SELECT day + interval '24 hours' AS ends
    FROM generate_series(date_trunc('day', %(since)s, 'UTC'), greatest(now(), %(until)s) + interval '24 hours', '24 hours') AS day
    -- A plan with one partition prunes nothing, and would read all of it for a day that has none.
    WHERE to_regclass(%(partition_prefix)s || to_char(day AT TIME ZONE 'UTC', 'YYYYMMDD')) IS NOT NULL AND EXISTS (
        SELECT FROM fact_error_logs
        WHERE received_at >= %(others_since)s AND received_at >= day AND received_at < day + interval '24 hours'
            AND application_id = %(application_id)s AND timestamp BETWEEN (SELECT begins FROM near) AND %(others_until)s
        OFFSET 0
    )
), shared AS (
    SELECT lower(correlation_id COLLATE "C") AS correlation_id
    FROM fact_error_logs
    WHERE received_at >= %(others_since)s
        AND received_at BETWEEN (SELECT begins - %(clock_lead)s FROM near) AND (SELECT max(ends) FROM last_day)
        AND correlation_id = ANY (ARRAY(
            SELECT spelled COLLATE "default" FROM (
                SELECT correlation_id FROM own_logs
                UNION SELECT lower(correlation_id) FROM own_logs UNION SELECT upper(correlation_id) FROM own_logs
                ORDER BY 1
            ) AS spellings (spelled)
        ))
    GROUP BY 1 HAVING min(service_name) <> max(service_name) OR min(caller) <> max(caller)
)
SELECT id FROM own
WHERE withheld <> '' OR outer_id IS NOT NULL
    OR log_id IN (SELECT id FROM own_logs WHERE (lower(correlation_id) IN (SELECT correlation_id FROM shared)) IS TRUE)
    OR EXISTS (SELECT FROM replay_success WHERE request_key = own.request_key OFFSET 0)
    OR EXISTS (SELECT FROM replay_success WHERE path_key = own.path_key OFFSET 0)
    OR EXISTS (
        SELECT FROM replay_operation WHERE path_key = own.path_key AND id <> own.id AND method IN ('PUT', 'PATCH', 'DELETE')
        OFFSET 0
    )
