UPDATE search_segment SET bits = %(bits)b WHERE id = %(id)s
