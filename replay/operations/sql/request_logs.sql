-- The id, then errors.logs.originals.COLUMNS.
SELECT id, method, endpoint, content_type, user_id, correlation_id, idempotency_key, headers, payload, original
FROM fact_error_logs
WHERE id = ANY (%(ids)s::bigint[]) AND received_at BETWEEN %(since)s AND %(until)s AND no_replay = ''
