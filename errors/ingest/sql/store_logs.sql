-- Claims the keys, stores the logs that are new, counts them and feeds them to the readers.
-- The final SELECT sets the order of locks: receipts, then groups by id, then the rest. Every series and roll-up
-- row belongs to one group, so concurrent commits queue at the groups and cannot deadlock.
WITH missing AS (
    SELECT name FROM string_to_table(%(partitions)s, ',') AS name WHERE to_regclass(name) IS NULL
), newer_erasure AS (
    SELECT erased_at FROM ingest_erased_id WHERE erased_at > %(latest_erasure)s ORDER BY erased_at DESC LIMIT 1
), ready AS (
    SELECT WHERE NOT EXISTS (SELECT FROM missing) AND NOT EXISTS (SELECT FROM newer_erasure)
), offered AS (
    {offered_keys} WHERE EXISTS (SELECT FROM ready)
), {seen}, new AS (
    SELECT nextval('fact_error_logs_id_seq') AS id, * FROM {logs}
    WHERE EXISTS (SELECT FROM ready) AND (key IS NULL OR key NOT IN (SELECT key FROM seen))
), logs AS (
    INSERT INTO fact_error_logs (id, {columns}) SELECT id, {columns} FROM new RETURNING 1
), counted AS (
    SELECT DISTINCT ON (series_id) series_id, group_id, application_id, service_name, error_code, exception_class,
        route, environment, release, screen, series_status, replay_id <> '' AS from_replay, is_noise,
        work_state = 'caught' AS was_caught,
        root_class, frame, min(route COLLATE "C") OVER in_group = max(route COLLATE "C") OVER in_group AS has_one_route,
        max(title COLLATE "C") OVER in_group AS title, max(user_segment) OVER in_group AS user_segment,
        count(*) OVER in_series AS logs, count(*) OVER in_group AS group_logs,
        min(timestamp) OVER in_series AS series_first_seen, max(timestamp) OVER in_series AS series_last_seen,
        min(timestamp) OVER in_group AS first_seen, max(timestamp) OVER in_group AS last_seen
    FROM new
    WINDOW in_series AS (PARTITION BY group_id, series_id), in_group AS (PARTITION BY group_id)
), groups AS (
    INSERT INTO log_group AS known (
        id, application_id, rule_version, service_name, error_code, exception_class, frame, route, title,
        logs, first_seen, last_seen
    )
    SELECT DISTINCT ON (group_id) group_id, application_id, {rule_version}, service_name, error_code,
        root_class, frame, CASE WHEN has_one_route THEN route ELSE '' END, title, group_logs, first_seen, last_seen
    FROM counted ORDER BY group_id
    ON CONFLICT (id) DO UPDATE SET
        -- Erasure or retention may have blanked it. A log that is erased on arrival has none.
        title = coalesce(nullif(excluded.title, ''), known.title),
        route = CASE WHEN known.route = excluded.route THEN known.route ELSE '' END,
        logs = known.logs + excluded.logs,
        first_seen = least(known.first_seen, excluded.first_seen),
        last_seen = greatest(known.last_seen, excluded.last_seen)
    -- Read under the lock, so it is right even if a merge has committed since this statement began.
    RETURNING id, merged_into_id
), merges AS MATERIALIZED (
    -- A map, since the planner expects few rows here and would join them in a nested loop.
    SELECT jsonb_object_agg(id, merged_into_id) AS shown_in FROM groups WHERE merged_into_id IS NOT NULL
), series AS (
    INSERT INTO log_series AS known (
        id, application_id, origin_id, group_id, service_name, error_code, exception_class, route, environment,
        release, screen, http_status, from_replay, is_noise, was_caught, logs, first_seen, last_seen
    )
    SELECT series_id, application_id, group_id, coalesce((shown_in -> group_id::text)::bigint, group_id),
        service_name, error_code, exception_class, route, environment, release, screen, series_status,
        from_replay, is_noise, was_caught, logs, series_first_seen, series_last_seen
    FROM counted, merges
    ON CONFLICT (id) DO UPDATE SET
        logs = known.logs + excluded.logs,
        first_seen = least(known.first_seen, excluded.first_seen),
        last_seen = greatest(known.last_seen, excluded.last_seen)
), rollups AS (
    INSERT INTO log_rollup AS known (application_id, span_seconds, bucket, series_id, logs)
    SELECT application_id, span, date_bin(span * interval '1 second', timestamp, 'epoch'), series_id, count(*)
    FROM new, unnest(ARRAY{spans}) AS span
    GROUP BY 1, 2, 3, 4
    ON CONFLICT (application_id, span_seconds, bucket, series_id) DO UPDATE SET logs = known.logs + excluded.logs
), user_routes AS (
    INSERT INTO ingest_user_route (id, application_id, service_name, route, segment)
    SELECT hashtextextended(concat_ws(' ', application_id, user_segment, route, service_name), 0),
        application_id, service_name, route, user_segment
    FROM counted WHERE user_segment IS NOT NULL ORDER BY 1
    ON CONFLICT DO NOTHING
), feeds AS (
    INSERT INTO log_feed (feed, received_from, received_to, log_ids)
    SELECT feed, received_from, received_to, log_ids
    FROM (
        SELECT min(received_at) AS received_from, max(received_at) AS received_to,
            array_agg(id ORDER BY id) AS log_ids
        FROM new GROUP BY id / {logs_per_entry} ORDER BY id / {logs_per_entry}
    ) AS entry, string_to_table(%(feeds)s, ',') AS feed
)
SELECT ARRAY(SELECT name FROM missing), (SELECT erased_at FROM newer_erasure), ARRAY(SELECT key FROM seen),
    (SELECT count(*) FROM logs), (SELECT count(*) FROM groups)
