-- Each metric's failures by bar, then by kind of failure. One is "matched" if its route has attempts in its hour.
-- A day's row serves as it is when all 24 hours have attempts. Otherwise the silent hours are looked up and
-- taken off, which is rare on a busy route and cheap on a quiet one.
-- A bundle is the series that are one kind of failure and count in the same metrics.
WITH piece AS (
    SELECT * FROM unnest(%(spans)s::integer[], %(starts)s::timestamptz[], %(ends)s::timestamptz[])
        AS piece (span, since, until)
), chosen AS (
    SELECT * FROM unnest(%(series)s::bigint[], %(bundles)s::integer[], %(routes)s::bigint[])
        AS chosen (series_id, bundle, route_id)
), tried AS MATERIALIZED (
    SELECT route_id, date_bin('1 hour', bucket, 'epoch') AS cell, bit_or(hours) AS hours
    FROM piece CROSS JOIN LATERAL (
        SELECT * FROM attempt_rollup
        WHERE application_id = %(application)s AND span_seconds = span AND bucket >= since AND bucket < until
        OFFSET 0
    ) AS inside
    JOIN unnest(%(attempt_series)s::bigint[], %(attempt_routes)s::bigint[]) AS route (series_id, route_id)
        USING (series_id)
    GROUP BY 1, 2
), rollup AS NOT MATERIALIZED (
    SELECT application_id, span_seconds, bucket, series_id, logs, false AS recovered FROM log_rollup
    UNION ALL
    SELECT application_id, span_seconds, bucket, series_id, logs, true FROM log_recovery_rollup
    WHERE state = 'recovered' AND %(with_recovered)s
), failed AS (
    SELECT bucket, bundle, recovered, logs, CASE
        WHEN hours IS NULL OR recovered THEN 0
        WHEN span < 86400 OR hours = (1 << 24) - 1 THEN logs
        ELSE logs - (
            SELECT coalesce(sum(silent.logs), 0)::bigint FROM log_rollup AS silent
            WHERE silent.application_id = %(application)s AND silent.span_seconds = 3600
                AND silent.series_id = inside.series_id
                AND silent.bucket = ANY (ARRAY(
                    SELECT cell + hour * interval '1 hour' FROM generate_series(0, 23) AS hour
                    WHERE hours & (1 << hour) = 0
                ))
        )
    END AS matched
    FROM piece CROSS JOIN LATERAL (
        SELECT * FROM rollup
        WHERE application_id = %(application)s AND span_seconds = span AND bucket >= since AND bucket < until
        OFFSET 0
    ) AS inside
    JOIN chosen USING (series_id)
    LEFT JOIN tried ON tried.route_id = chosen.route_id AND cell = date_bin('1 hour', bucket, 'epoch')
), summed AS MATERIALIZED (
    SELECT bundle, date_bin(%(step)s, bucket, 'epoch') AS bar,
        coalesce(sum(logs) FILTER (WHERE NOT recovered), 0)::bigint AS logs,
        coalesce(sum(matched) FILTER (WHERE NOT recovered), 0)::bigint AS matched,
        coalesce(sum(logs) FILTER (WHERE recovered), 0)::bigint AS recovered
    FROM failed GROUP BY 1, 2
)
SELECT metric, bar, failure, sum(logs)::bigint, sum(matched)::bigint, sum(recovered)::bigint
FROM summed JOIN json_to_recordset(%(counting)s) AS counting (bundle integer, metric integer, failure integer)
    USING (bundle)
GROUP BY GROUPING SETS ((metric, bar), (metric, failure));
