WITH new AS (
    SELECT * FROM json_populate_recordset(NULL::log_recovery, %(rows)s)
), old AS (
    SELECT * FROM json_populate_recordset(NULL::log_recovery, %(replaced)s)
),
