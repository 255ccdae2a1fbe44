-- Returns the keys that were already there. They arrive sorted, so two commits cannot deadlock on them.
WITH offered AS (
    SELECT unnest(string_to_array(%(keys)s, ',')::uuid[]) AS key
), claimed AS (
    INSERT INTO ingest_receipt (key, received_at)
    SELECT key, %(received_at)s FROM offered
    ON CONFLICT DO NOTHING
    RETURNING key
)
SELECT ARRAY(SELECT key FROM offered EXCEPT SELECT key FROM claimed);
