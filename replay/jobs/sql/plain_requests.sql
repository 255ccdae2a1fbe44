-- Of these operations, those with a short HTTP request that is just as it was logged, or with none to replay.
-- The columns are in the order in which `plain_requests` reads them.
SELECT operation.id, operation.log_id, operation.attempts, operation.first_at, operation.user_id,
    operation.error_codes, log.original, log.method, log.endpoint, log.content_type, log.user_id <> '', log.headers,
    operation.state, operation.no_replay, operation.work_state, operation.withheld, operation.doubt,
    operation.service_name, operation.environment, operation.method, operation.host, operation.route,
    operation.keyed, operation.derived_key, operation.rekeyed
FROM replay_operation AS operation
LEFT JOIN LATERAL (
    SELECT id, original, method, endpoint, content_type, user_id, headers FROM fact_error_logs
    WHERE id = operation.log_id AND received_at = operation.log_received_at AND no_replay = '' AND operation.no_replay = ''
        AND octet_length(endpoint) + octet_length(headers) + coalesce(length(original), 0) <= %(max_bytes)s
    -- Keeps the planner on the index, however stale its statistics are.
    OFFSET 0
) AS log ON true
WHERE operation.id = ANY (%(ids)s::bigint[]) AND (log.id IS NOT NULL OR operation.no_replay <> '')
    AND operation.method <> 'TASK' AND operation.revision = 0
    AND NOT (operation.dead_letter OR operation.held OR operation.edited)
