"""Claim, commit, send, then record."""
