"""Replay through the API."""
