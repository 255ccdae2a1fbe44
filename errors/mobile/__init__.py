"""Logs from phones, and their likely cause."""
