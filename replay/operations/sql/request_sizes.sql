SELECT true, id, coalesce(length(payload), 0) + coalesce(length(original), 0)
FROM fact_error_logs
WHERE id = ANY (%(ids)s::bigint[]) AND received_at BETWEEN %(since)s AND %(until)s
UNION ALL
SELECT false, operation_id, 2 * sum(size)::bigint
FROM (
    SELECT operation_id, coalesce(length(original), 0) AS size FROM replay_kept_request
    WHERE operation_id = ANY (%(operation_ids)s::bigint[])
    UNION ALL
    SELECT operation_id, coalesce(max(length(body)), 0) FROM replay_revision
    WHERE operation_id = ANY (%(operation_ids)s::bigint[]) GROUP BY operation_id
) AS own
GROUP BY operation_id
