-- The final SELECT runs first, so groups are locked before anything else and in id order. Every series and
-- roll-up row belongs to one group, so concurrent commits queue there and cannot deadlock.
WITH counted AS (
    SELECT * FROM json_to_recordset(%(series)s) AS counted (
        id bigint, group_id bigint, application_id bigint, service_name text, error_code text,
        exception_class text, route text, title text, environment text, release text, screen text,
        http_status smallint, from_replay boolean, logs bigint, first_seen timestamptz, last_seen timestamptz,
        minutes json
    )
), groups AS (
    INSERT INTO log_group AS known (
        id, application_id, rule_version, service_name, error_code, exception_class, route, title,
        logs, first_seen, last_seen
    )
    SELECT group_id, min(application_id), %(rule_version)s, min(service_name), min(error_code),
        min(exception_class), min(route), min(title), sum(logs), min(first_seen), max(last_seen)
    FROM counted GROUP BY group_id ORDER BY group_id
    ON CONFLICT (id) DO UPDATE SET
        -- Erasure may have blanked it.
        title = excluded.title,
        logs = known.logs + excluded.logs,
        first_seen = least(known.first_seen, excluded.first_seen),
        last_seen = greatest(known.last_seen, excluded.last_seen)
    RETURNING 1
), series AS (
    INSERT INTO log_series AS known (
        id, application_id, group_id, service_name, error_code, route, environment, release, screen,
        http_status, from_replay, logs
    )
    SELECT id, application_id, group_id, service_name, error_code, route, environment, release, screen,
        http_status, from_replay, logs
    FROM counted
    ON CONFLICT (id) DO UPDATE SET logs = known.logs + excluded.logs
), rollups AS (
    INSERT INTO log_rollup AS known (application_id, span_seconds, bucket, series_id, logs)
    SELECT application_id, span, to_timestamp(minute.key::bigint * 60 / span * span), id, sum(minute.value::bigint)
    FROM counted, json_each_text(minutes) AS minute, unnest(%(spans)s::integer[]) AS span
    GROUP BY 1, 2, 3, 4
    ON CONFLICT (application_id, span_seconds, bucket, series_id) DO UPDATE SET logs = known.logs + excluded.logs
), feeds AS (
    INSERT INTO log_feed (feed, received_from, received_to, log_ids)
    SELECT feed, received_from, received_to, log_ids
    FROM json_to_recordset(%(entries)s) AS entry (received_from timestamptz, received_to timestamptz, log_ids bigint[]),
        unnest(%(feeds)s::text[]) AS feed
)
SELECT count(*) FROM groups;
