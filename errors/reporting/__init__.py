"""Tells people and other systems: business metrics, alerts, Prometheus, Loki and OpenSearch."""
