-- Every commit takes its rows in the order of their digests, so that two cannot deadlock.
INSERT INTO ingest_quarantinedrecord AS kept (
    digest, application_id, received_at, kind, source, reason, size, content, copies, last_received_at
)
SELECT *, received_at FROM unnest(
    %(digest)s::uuid[], %(application)s::bigint[], %(at)s::timestamptz[], %(kind)s::text[], %(source)s::text[],
    %(reason)s::text[], %(size)s::integer[], %(content)b::bytea[], %(copies)s::bigint[]
) AS refused (digest, application_id, received_at)
ORDER BY digest
ON CONFLICT (digest) DO UPDATE SET
    copies = kept.copies + excluded.copies,
    last_received_at = greatest(kept.last_received_at, excluded.last_received_at)
