"""Targets: their settings, secrets and health."""
