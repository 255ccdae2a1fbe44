SELECT digest, erased_at FROM ingest_erased_id WHERE digest = ANY (string_to_array(%(digests)s, ',')::uuid[]);
