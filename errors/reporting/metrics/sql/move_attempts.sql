WITH moves AS (
    SELECT * FROM json_to_recordset(%(moves)s) AS moves (old_id bigint, new_id bigint, route text)
    WHERE old_id <> new_id
), old_series AS (
    DELETE FROM attempt_series USING moves WHERE id = old_id
    RETURNING new_id, application_id, service_name, moves.route, environment, attempts
), new_series AS (
    INSERT INTO attempt_series AS known (id, application_id, service_name, route, environment, attempts)
    SELECT new_id, min(application_id), min(service_name), min(route), min(environment), sum(attempts)
    FROM old_series GROUP BY new_id
    ON CONFLICT (id) DO UPDATE SET attempts = known.attempts + excluded.attempts
), old_rollups AS (
    DELETE FROM attempt_rollup USING moves WHERE series_id = old_id
    RETURNING application_id, span_seconds, bucket, new_id, attempts, hours
)
INSERT INTO attempt_rollup AS known (application_id, span_seconds, bucket, series_id, attempts, hours)
SELECT application_id, span_seconds, bucket, new_id, sum(attempts), bit_or(hours) FROM old_rollups
GROUP BY 1, 2, 3, 4
ON CONFLICT (application_id, span_seconds, bucket, series_id) DO UPDATE SET
    attempts = known.attempts + excluded.attempts,
    hours = known.hours | excluded.hours;
