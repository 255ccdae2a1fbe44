"""`/metrics` for Prometheus. Business figures come from PostgreSQL, so every replica gives the same ones."""
