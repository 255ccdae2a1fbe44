-- `lanes` is the column of Segment.blocks.
-- Slicing an uncompressed value reads only the chunks that hold the slice.
SELECT id, substring(bits FROM (%(key)s %% pages)::integer * width + 1 FOR width)
FROM search_segment, LATERAL (SELECT cardinality(lanes) * %(cell_bytes)s AS width) AS page
WHERE id = ANY(%(ids)s::bigint[]);
