"""Tells people and other systems: business metrics, alerts, Prometheus and Loki."""
