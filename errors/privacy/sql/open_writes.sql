-- Other transactions that are storing records. Each of them writes receipts, even if none.
SELECT virtualtransaction FROM pg_locks
WHERE relation = 'ingest_receipt'::regclass AND mode = 'RowExclusiveLock' AND pid <> pg_backend_pid()
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
