INSERT INTO ingest_erased_id AS known (digest, erased_at)
SELECT digest, %(at)s FROM unnest(%(digests)s::uuid[]) AS digest ORDER BY digest
ON CONFLICT (digest) DO UPDATE SET erased_at = greatest(known.erased_at, excluded.erased_at);
