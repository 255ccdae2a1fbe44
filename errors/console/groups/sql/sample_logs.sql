-- The newest logs of each group's newest series, with the columns of GROUPED_BY. Only a trace or a hint among the
-- other fields can put a log in another group than rule 1 did.
SELECT series.origin_id, log.source, log.application_id, log.service_name, log.error_code, log.exception_class,
    log.route, left(log.message, 2000), log.stack_trace, log.user_id, log.extra
FROM (
    SELECT id, origin_id, count(*) OVER in_group AS siblings,
        row_number() OVER (in_group ORDER BY last_seen DESC) AS place
    FROM log_series WHERE origin_id = ANY (%(groups)s::bigint[])
    WINDOW in_group AS (PARTITION BY origin_id)
) AS series, LATERAL (
    SELECT * FROM fact_error_logs WHERE series_id = series.id
    ORDER BY timestamp DESC LIMIT %(logs)s / least(series.siblings, %(series)s)
) AS log
WHERE series.place <= %(series)s AND (log.stack_trace <> '' OR log.extra <> '')
    AND octet_length(log.stack_trace) + octet_length(log.extra) < 262144
ORDER BY log.timestamp DESC;
