-- Leases and backoffs that began in the future, with their lengths. They are restarted from now.
-- One that began less than its own length ahead is left alone, so that none is restarted twice.
SELECT job.application_id, item.id, timing.ends - timing.began
FROM replay_job AS job, LATERAL (
    SELECT id, attempt_id, lease_until AS ends FROM replay_item WHERE job_id = job.id AND state = 'sending'
    UNION ALL
    SELECT id, attempt_id, due_at FROM replay_item
    WHERE job_id = job.id AND state = 'pending' AND tries > 0 AND due_at > statement_timestamp()
) AS item, LATERAL (
    SELECT item.ends, coalesce(finished_at, started_at) AS began FROM replay_attempt WHERE id = item.attempt_id
) AS timing
WHERE (job.state IN ('running', 'paused') OR (job.counts ->> 'sending')::bigint > 0)
    AND timing.ends >= timing.began
    AND statement_timestamp() + (timing.ends - timing.began) < timing.began
