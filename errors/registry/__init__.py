"""Error codes, their releases, and the directory that phones fetch."""
