-- Takes at least one row, and no more once those before it fill the batch.
WITH locked AS (
    SELECT ctid AS place, {row_bytes} AS size
    FROM {schema}.fact_error_logs
    LIMIT {rows}
    FOR UPDATE SKIP LOCKED
), measured AS (
    SELECT place, sum(size) OVER (ORDER BY place) - size AS bytes_before FROM locked
)
DELETE FROM {schema}.fact_error_logs
WHERE ctid = ANY (ARRAY(SELECT place FROM measured WHERE bytes_before < {bytes}))
RETURNING "timestamp"::text, correlation_id, service_name, error_code, exception_class, message,
    request_context, raw_payload;
