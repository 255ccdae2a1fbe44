"""Signing in, and the pages and API for applications, people, keys and the audit log."""
