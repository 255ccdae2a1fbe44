SELECT relname FROM pg_class WHERE relkind = 'r' AND relname ~ %(pattern)s AND pg_table_is_visible(oid);
