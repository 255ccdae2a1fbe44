-- Other failures under the correlation id of each operation's request, at about the same time.
-- OFFSET 0 keeps the planner on the indexes, however stale its statistics are.
SELECT own.id, other.service_name, other.caller, other.method,
    (SELECT operation_id FROM log_recovery WHERE log_id = other.id)
FROM (
    SELECT id, application_id, service_name, environment, correlation_id, caller, timestamp, started_at
    FROM fact_error_logs
    WHERE id = ANY (%(ids)s::bigint[]) AND received_at BETWEEN %(since)s AND %(until)s AND correlation_id <> ''
    OFFSET 0
) AS own, LATERAL (
    SELECT * FROM (
        SELECT id, application_id, service_name, environment, caller, method, timestamp, started_at, work_state
        FROM fact_error_logs
        WHERE received_at >= %(others_since)s AND work_state <> 'caught' AND correlation_id = ANY (
            -- A UUID is the same in capitals, as in `correlation.spellings`.
            CASE WHEN own.correlation_id ~* '^[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$'
            THEN ARRAY[own.correlation_id, lower(own.correlation_id), upper(own.correlation_id)]
            ELSE ARRAY[own.correlation_id] END
        )
        OFFSET 0
    ) AS same
    WHERE application_id = own.application_id AND lower(environment) = lower(own.environment)
        AND (service_name <> own.service_name OR caller <> own.caller)
        AND coalesce(started_at, timestamp) <= own.timestamp + %(slack)s
        AND timestamp >= coalesce(own.started_at, own.timestamp) - %(slack)s
    -- A try that was turned away, as by a rate limit, made no call.
    ORDER BY work_state = 'declined', abs(extract(epoch FROM timestamp - own.timestamp))
    LIMIT 50
) AS other
