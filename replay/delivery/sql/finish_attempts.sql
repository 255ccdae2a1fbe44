-- A result is recorded once, even when its worker could not tell whether an earlier commit went through.
-- A task's result may overtake its broker's answer, and its success counts whatever came before.
UPDATE replay_attempt AS attempt SET
    outcome = new.outcome, kind = new.kind, status = new.status, error_code = new.error_code,
    answer = new.answer, duration_ms = new.duration_ms, late = new.late, finished_at = %(now)s
FROM json_populate_recordset(NULL::replay_attempt, %(results)s) AS new
WHERE attempt.id = new.id AND attempt.id = ANY (%(ids)s::bigint[]) AND CASE new.outcome
    WHEN 'queued' THEN attempt.outcome = 'sending'
    WHEN 'delivered' THEN attempt.outcome <> 'delivered'
    ELSE attempt.outcome IN ('sending', 'queued', 'lost')
END
RETURNING attempt.id
