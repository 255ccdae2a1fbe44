"""Replay in the admin."""
