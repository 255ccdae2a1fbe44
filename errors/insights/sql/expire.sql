DELETE FROM attempt_rollup WHERE ctid = ANY (ARRAY(
    SELECT ctid FROM attempt_rollup
    WHERE application_id = ANY (ARRAY(SELECT id FROM access_application))
        AND span_seconds = ANY (%(spans)s) AND bucket < %(before)s
    LIMIT %(batch)s
))
RETURNING 1;
