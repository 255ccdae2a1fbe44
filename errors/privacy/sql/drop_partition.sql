-- One transaction, so a crash leaves the partition whole or gone. Detaching locks the parent: everyone queues
-- behind the wait for that lock, so the wait is short and a later run tries again. Files go after the commit.
SET LOCAL lock_timeout = {lock_timeout};
ALTER TABLE fact_error_logs DETACH PARTITION {name};
DROP TABLE {name};
