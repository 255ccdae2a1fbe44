"""Wiring: settings, URLs, processes and the local stack."""
