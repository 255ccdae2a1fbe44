"""Prometheus metrics and Loki forwarding."""
