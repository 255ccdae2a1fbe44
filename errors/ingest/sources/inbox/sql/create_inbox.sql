-- Text takes any type that a sender casts to, and keeps the bytes that jsonb would reorder or refuse.
CREATE SCHEMA IF NOT EXISTS {schema};
CREATE TABLE IF NOT EXISTS {schema}.fact_error_logs (
    "timestamp" timestamptz DEFAULT clock_timestamp(),
    correlation_id text,
    service_name text,
    error_code text,
    exception_class text,
    message text,
    request_context text,
    raw_payload text,
    CONSTRAINT row_is_within_the_request_limit CHECK ({row_bytes} <= {limit})
);
GRANT USAGE ON SCHEMA {schema} TO {role};
GRANT INSERT ON {schema}.fact_error_logs TO {role};
