INSERT INTO replay_outcome_total AS total (application_id, outcome, attempts)
SELECT %(application_id)s, key, value::bigint FROM json_each_text(%(outcomes)s)
ON CONFLICT (application_id, outcome) DO UPDATE SET attempts = total.attempts + excluded.attempts
