SELECT
    ARRAY(SELECT nextval('fact_error_logs_id_seq') FROM generate_series(1, %(count)s)),
    ARRAY(SELECT name FROM unnest(%(partitions)s::text[]) AS name WHERE to_regclass(name) IS NULL);
