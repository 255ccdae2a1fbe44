"""Forwards masked logs to Loki, when it is configured."""
