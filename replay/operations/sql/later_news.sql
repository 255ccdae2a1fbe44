-- For each operation: the first unclaimed success of the same request, the last success that overwrote its
-- path, and the user's later changes to that path which replay has sent. A null `host` matches any.
-- The column `resting` is Operation.base_state.
SELECT asked.id, equal.id, equal.started_at, overwrite.started_at, later.delivered, later.uncertain
FROM json_to_recordset(%(asked)s) AS asked (
    id bigint, request_key uuid, path_key uuid, host text, tried_since timestamptz, made_at timestamptz,
    overruled_at timestamptz
)
LEFT JOIN LATERAL (
    SELECT id, started_at FROM replay_success
    WHERE request_key = asked.request_key AND started_at >= greatest(asked.tried_since, asked.overruled_at, '-infinity')
        AND coalesce(operation_id, asked.id) = asked.id AND host = coalesce(asked.host, host)
    ORDER BY started_at LIMIT 1
) AS equal ON true
LEFT JOIN LATERAL (
    SELECT started_at FROM replay_success
    WHERE path_key = asked.path_key AND started_at > greatest(asked.made_at, asked.overruled_at)
        AND host = coalesce(asked.host, host)
    ORDER BY started_at DESC LIMIT 1
) AS overwrite ON true,
LATERAL (
    SELECT bool_or(resting IN ('delivered', 'recovered')) AS delivered, bool_or(doubt OR state = 'sending') AS uncertain
    FROM replay_operation
    WHERE path_key = asked.path_key AND id <> asked.id AND method IN ('PUT', 'PATCH', 'DELETE')
        AND CASE WHEN has_key THEN first_at ELSE last_at END > asked.made_at
        AND (asked.overruled_at IS NULL OR greatest(changed_at, received_at) > asked.overruled_at)
        AND host = coalesce(asked.host, host)
) AS later
WHERE equal.id IS NOT NULL OR overwrite.started_at IS NOT NULL OR later.delivered OR later.uncertain
