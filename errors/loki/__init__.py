"""Forwards masked logs to Loki."""
