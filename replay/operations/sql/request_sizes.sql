SELECT true, id, coalesce(length(payload), 0) + coalesce(length(original), 0)
FROM fact_error_logs
WHERE id = ANY (%(ids)s::bigint[]) AND received_at BETWEEN %(since)s AND %(until)s
UNION ALL
SELECT false, operation_id, 2 * (coalesce(length(original), 0) + coalesce(length(edited), 0))
FROM replay_kept_request
WHERE operation_id = ANY (%(operation_ids)s::bigint[])
