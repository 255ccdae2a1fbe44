-- PARTITION OF would lock out readers and writers of the whole table. ATTACH does not.
CREATE TABLE {name} (LIKE fact_error_logs INCLUDING DEFAULTS INCLUDING COMPRESSION);
ALTER TABLE fact_error_logs ATTACH PARTITION {name} FOR VALUES FROM ({start}) TO ({end});
