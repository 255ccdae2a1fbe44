-- Part of a WITH clause that follows `offered`. It waits for the outcome of any commit that holds one of the keys.
claimed AS (
    INSERT INTO ingest_receipt (key, received_at)
    SELECT key, %(received_at)s FROM offered ORDER BY key
    ON CONFLICT DO NOTHING
    RETURNING key
), seen AS (
    SELECT uuid_send(key) AS key FROM (SELECT key FROM offered EXCEPT SELECT key FROM claimed) AS refused
)
