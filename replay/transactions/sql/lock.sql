-- A process that freezes while it holds the lock loses its connection, and with it the lock. That needs each
-- statement to end before the next is sent: in a pipeline, PostgreSQL never starts this timer.
SELECT clock_timestamp()
FROM (
    SELECT set_config('idle_in_transaction_session_timeout', %(idle_ms)s, true),
        pg_advisory_xact_lock(hashtextextended(%(name)s, 0))
    OFFSET 0
) AS locked
