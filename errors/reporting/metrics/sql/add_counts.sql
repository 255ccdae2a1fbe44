-- The final SELECT runs first, so series are locked before their roll-up rows and in id order: concurrent
-- commits queue there and cannot deadlock.
WITH counted AS (
    SELECT * FROM json_to_recordset(%(counts)s) AS counted (
        series_id bigint, application_id bigint, service_name text, route text, environment text,
        minute bigint, attempts bigint
    )
), series AS (
    INSERT INTO attempt_series AS known (id, application_id, service_name, route, environment, attempts)
    SELECT series_id, min(application_id), min(service_name), min(route), min(environment), sum(attempts)
    FROM counted GROUP BY series_id ORDER BY series_id
    ON CONFLICT (id) DO UPDATE SET attempts = known.attempts + excluded.attempts
    RETURNING 1
), rollups AS (
    INSERT INTO attempt_rollup AS known (application_id, span_seconds, bucket, series_id, attempts, hours)
    SELECT application_id, span, to_timestamp(minute * 60 / span * span), series_id, sum(attempts),
        bit_or(1 << mod(minute / 60, 24)::integer)
    FROM counted, unnest(%(spans)s::integer[]) AS span
    GROUP BY 1, 2, 3, 4
    ON CONFLICT (application_id, span_seconds, bucket, series_id) DO UPDATE SET
        attempts = known.attempts + excluded.attempts,
        hours = known.hours | excluded.hours
)
SELECT count(*) FROM series;
