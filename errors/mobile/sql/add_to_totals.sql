INSERT INTO mobile_cause_total AS total (application_id, cause, logs)
SELECT application_id, cause, count(*)
FROM unnest(%(applications)s::bigint[], %(causes)s::text[]) AS log (application_id, cause)
GROUP BY 1, 2
ON CONFLICT (application_id, cause) DO UPDATE SET logs = total.logs + excluded.logs;
