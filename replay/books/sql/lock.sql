-- A process that freezes while it holds the lock loses its connection, and with it the lock.
SELECT clock_timestamp()
FROM (
    SELECT set_config('idle_in_transaction_session_timeout', %(idle_ms)s, true),
        pg_advisory_xact_lock(hashtextextended(%(name)s, 0))
    OFFSET 0
) AS locked
