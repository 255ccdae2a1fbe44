SELECT positions, lanes, bits, pages, has_starts FROM search_segment WHERE id = %(id)s
