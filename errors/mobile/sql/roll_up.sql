INSERT INTO mobile_rollup AS rollup (application_id, span_seconds, bucket, facet, value, cause, logs)
SELECT (change ->> 0)::bigint, span, to_timestamp((change ->> 1)::bigint * 60 / span * span),
    change ->> 2, change ->> 3, change ->> 4, sum((change ->> 5)::bigint)
FROM jsonb_array_elements(%(changes)s) AS change, unnest(%(spans)s::integer[]) AS span
GROUP BY 1, 2, 3, 4, 5, 6
ON CONFLICT (application_id, span_seconds, bucket, facet, value, cause) DO UPDATE SET
    logs = rollup.logs + excluded.logs;
