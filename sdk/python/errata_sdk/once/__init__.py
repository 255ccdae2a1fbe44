"""Applies work once: its idempotency key and its answer commit in the work's own transaction."""

from errata_sdk.once.keys import Guard, Key, KeyReusedError, KeyRunningError

__all__ = ["Guard", "Key", "KeyReusedError", "KeyRunningError"]
